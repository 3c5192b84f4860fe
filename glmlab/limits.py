"""The sizes past which glmlab refuses a model rather than exhaust time or memory."""

FORMULA_CHARACTERS = 50_000
FORMULA_NESTING = 60
TERMS = 2_000
COLUMNS = 5_000
BASIS_COLUMNS = 100
BASIS_CELLS = 500_000_000
DENSE_CELLS = 100_000_000
LEVELS = 50_000
GRID_ROWS = 50_000
