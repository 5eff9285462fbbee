# What the worker says to the grader. See wire.py for the messages.

json <- function(x) {
  if (is.null(x)) return("null")
  if (is.list(x)) {
    items <- vapply(x, json, "")
    if (is.null(names(x))) return(paste0("[", paste(items, collapse = ","), "]"))
    return(paste0("{", paste(sprintf('"%s":%s', names(x), items), collapse = ","), "}"))
  }
  if (!is.character(x)) return(tolower(format(x, scientific = 15, digits = 15)))
  text <- gsub("[[:cntrl:][:space:]]+", " ", substr(iconv(enc2utf8(x), "UTF-8", "UTF-8", sub = "?"), 1, 300))
  paste0('"', gsub('(["\\\\])', "\\\\\\1", text), '"')
}
record <- function() structure(list(), names = character())
reply <- function(header, numbers = numeric()) {
  digits <- paste(sprintf("%.17g", as.double(numbers)), collapse = " ")
  writeLines(c(paste0("\001reply ", json(header)), digits), getConnection(1), useBytes = TRUE)
  flush(getConnection(1))
}
report <- function(source, step) {
  seek.connection(progress, 0, rw = "write")
  writeBin(as.integer(c(source, step)), progress, endian = "little")
  flush.connection(progress)
}
quietly <- function(code) withCallingHandlers(code, warning = function(w) tryInvokeRestart("muffleWarning"))
failure <- function(message, kind = "form") stop(structure(list(message = message, kind = kind), class = c("ours", "error", "condition")))
