"""How LaTeX writes special characters when no package is loaded."""


def _pairs(table: str) -> dict[str, str]:
    """Read words that are each one character followed by its LaTeX."""
    return {word[0]: word[1:] for word in table.split()}


_TEXT = _pairs(r"""
    &\& %\% $\$ #\# _\_ {\{ }\} [{[} ]{]} *{*}
    \\textbackslash{} ^\textasciicircum{} `\textasciigrave{}
    <\textless{} >\textgreater{} |\textbar{} "\texttt{"}
    ß\ss{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{} ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{}
    –\textendash{} —\textemdash{} …\ldots{} ¡\textexclamdown{} ¿\textquestiondown{}
    ‘\textquoteleft{} ’\textquoteright{} “\textquotedblleft{} ”\textquotedblright{}
    £\pounds{} €\texteuro{} ¥\textyen{} ¢\textcent{} ‰\textperthousand{} §\S{} †\dag{}
    ©\copyright{} ®\textregistered{} ™\texttrademark{} º\textordmasculine{} ª\textordfeminine{}
    ½\textonehalf{} ¼\textonequarter{} ¾\textthreequarters{}
    ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX
""")

_MATHEMATICS = _pairs(r"""
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa
    λ\lambda μ\mu µ\mu ν\nu ξ\xi οo π\pi ρ\rho σ\sigma ς\varsigma τ\tau υ\upsilon φ\varphi
    ϕ\phi χ\chi ψ\psi ω\omega
    Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega
    ≥\geq ≤\leq ≠\neq ≈\approx ≡\equiv ∼\sim ±\pm ×\times ÷\div −- ·\cdot •\bullet ∞\infty
    √\surd ∑\sum ∂\partial ∈\in →\rightarrow ←\leftarrow ↑\uparrow ↓\downarrow ⇒\Rightarrow
    ~\sim °^\circ ′^\prime ⁰^0 ¹^1 ²^2 ³^3 ⁴^4 ⁵^5 ⁶^6 ⁷^7 ⁸^8 ⁹^9 ⁻^- ⁺^+
    ₀_0 ₁_1 ₂_2 ₃_3 ₄_4 ₅_5 ₆_6 ₇_7 ₈_8 ₉_9
""")

SYMBOLS = _TEXT | {symbol: rf"\ensuremath{{{latex}}}" for symbol, latex in _MATHEMATICS.items()}

# Combining marks, and the command for each.
ACCENTS = _pairs(
    "\u0300` \u0301' \u0302^ \u0303~ \u0304= \u0306u \u0307. \u0308\" \u030ar \u030bH \u030cv"
    " \u0323d \u0326c \u0327c \u0328c"
)
