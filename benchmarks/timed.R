# Times the calls that measure.py leaves in a folder.
folder <- commandArgs(trailingOnly = TRUE)
job <- jsonlite::read_json(file.path(folder, "job.json"))
data <- as.data.frame(sapply(names(job$is_factor), simplify = FALSE, function(name) {
  values <- readBin(file.path(folder, name), "double", job$rows)
  if (job$is_factor[[name]]) factor(as.integer(values)) else values
}))
results <- lapply(job$calls, function(text) {
  times <- c()
  while (length(times) < 30 && sum(times) < job$enough) {
    start <- Sys.time()
    value <- suppressWarnings(suppressMessages(eval(str2lang(text), globalenv())))
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = min(times), value = if (is.numeric(value)) as.vector(head(value, 1000)))
})
jsonlite::write_json(results, file.path(folder, "results.json"), auto_unbox = TRUE, digits = NA, null = "null")
