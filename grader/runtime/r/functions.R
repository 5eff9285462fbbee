# Finds a student's functions and declarations, and says what each can reach and how it works.

many_points <- 200
large <- 10  # No closed form has such a number in it. It may be a cap of any kind, as in `head(data, 30)`.
integrated <- FALSE
plain_integrate <- stats::integrate
for (home in list(asNamespace("stats"), as.environment("package:stats"))) {
  unlockBinding("integrate", home)
  home$integrate <- function(...) {
    integrated <<- TRUE
    plain_integrate(...)
  }
}

resolve <- function(name, space) {
  path <- strsplit(name, "$", fixed = TRUE)[[1]]
  value <- get0(path[1], space, inherits = FALSE, ifnotfound = get0(path[1], globalenv(), inherits = FALSE))
  if (length(path) == 1) value else if (is.list(value) || is.environment(value)) value[[path[2]]]
}
place <- function(reference, files, name = "") {
  file <- attr(reference, "srcfile")$filename
  if (length(file) && file %in% files) list(file = file, line = reference[1], name = name)
}
is_stub <- function(f) grepl('^\\{? *(NULL|stop\\("not answered.*"\\))? *\\}?$', paste(deparse(body(f)), collapse = ""))

# The names and the numbers that a function can reach, through its body, its defaults and the student's own objects.
reach <- function(f) {
  found <- list(names = character(), numbers = numeric(), functions = list())
  arithmetic <- c("+", "-", "*", "/", "^", "(", "exp", "sqrt", "log")
  visit <- function(x, home) {
    if (is.numeric(x)) {
      if (length(x) < many_points) found$numbers <<- c(found$numbers, x)
    } else if (is.function(x)) {
      is_own <- !is.primitive(x) && identical(topenv(environment(x)), globalenv())
      if (!is_own || any(vapply(found$functions, identical, TRUE, x))) return()
      found$functions <<- c(found$functions, x)
      visit(list(formals(x), body(x)), environment(x))
    } else if (is.name(x)) {
      name <- as.character(x)
      if (!nzchar(name) || name %in% found$names) return()
      found$names <<- c(found$names, name)
      visit(tryCatch(get0(name, home), error = function(e) NULL), home)
    } else if (is.call(x) || is.list(x)) {
      if (is.call(x) && all(all.names(x) %in% arithmetic)) visit(tryCatch(quietly(eval(x, baseenv())), error = function(e) NULL), home)
      lapply(as.list(x)[seq_len(min(length(x), many_points))], visit, home)
    }
  }
  visit(f, emptyenv())
  found$numbers <- unique(found$numbers[is.finite(found$numbers)])
  found
}
branching <- c("if", "ifelse", "while", "switch", "<", ">", "<=", ">=", "==", "!=", "%in%", "%%", "min", "max", "pmin", "pmax", "abs", "try", "tryCatch")

# Watches one call, to see whether it integrates numerically or draws random numbers.
methods_of <- function(f, arguments, space) {
  points <- 0
  counting <- function(plain, count) function(...) {
    points <<- points + count(...)
    plain(...)
  }
  longest <- function(...) if (max(0, lengths(list(...))) >= many_points) Inf else 0
  watched <- list(sum = counting(sum, longest), mean = counting(mean, longest), `*` = counting(`*`, function(...) 0.5 + longest(...)))
  list2env(watched, parent.env(space))
  on.exit(rm(list = names(watched), envir = parent.env(space)))
  integrated <<- FALSE
  stats::runif(1)
  state <- globalenv()$.Random.seed
  try(quietly(do.call(f, arguments)), silent = TRUE)
  if (!identical(state, globalenv()$.Random.seed)) list("simulation") else if (integrated || points > many_points) list("integration") else list()
}

declared <- function(family, what, space) {
  names <- paste0(c(toupper(family), family, family), "_", c(what, what, tolower(what)))
  Find(function(value) !is.null(value) && !is.function(value), lapply(names, resolve, space))
}

contents <- function(request, space, files) {
  found <- list(definitions = record(), overwritten = list(), conventions = record(), domains = record())
  for (family in names(request$families)) {
    for (part in request$parts) for (joint in c("$", ".", "_")) {
      name <- paste0(family, joint, part)
      f <- resolve(name, space)
      if (!is.function(f)) found$overwritten <- c(found$overwritten, if (!is.null(f)) name)
      if (!is.function(f) || is_stub(f)) next
      formal <- as.list(formals(args(f)))
      parameters <- lapply(setdiff(names(formal), "..."), function(each) {
        text <- deparse(formal[[each]])[1]
        is_value <- text == "NULL" || grepl("^-?[0-9.]+L?$", text)
        list(name = each, default = if (text == "") "none" else if (is_value) "value" else "option")
      })
      where <- place(attr(f, "srcref"), files)
      within <- reach(f)
      branches <- any(within$names %in% branching) || any(abs(within$numbers) >= large)
      others <- setdiff(request$parts, part)
      uses <- Filter(function(other) any(c(other, paste0(family, c("_", "."), other)) %in% setdiff(within$names, if (joint != "$") other)), others)
      found$definitions[[paste0(family, "_", part)]] <- list(list(
        name = name, where = where, parameters = parameters, variadic = "..." %in% names(formal),
        uses = as.list(sprintf("%s_%s", family, unlist(uses))), branches = branches, numbers = as.list(if (branches) utils::head(within$numbers, 200))
      ))
    }
    if (!is.null(convention <- declared(family, "CONVENTION", space))) found$conventions[[family]] <- toString(convention)
    if (!is.null(domain <- declared(family, "DOMAIN", space))) {
      if (is.matrix(domain)) domain <- asplit(domain, 1)
      is_pairs <- is.list(domain) && all(vapply(domain, function(pair) is.numeric(pair) && length(pair) == 2, TRUE))
      found$domains[family] <- list(if (is_pairs) unname(lapply(domain, function(pair) as.list(sprintf("%.17g", pair)))))
    }
  }
  c(found, list(names = as.list(Filter(function(name) is.function(space[[name]]) && !is_stub(space[[name]]), ls(space)))))
}

given <- function(value) {
  if (is.function(value)) return(list(fault = "is a function, and should be set to a value"))
  value <- unlist(value)
  if (is.character(value) || is.factor(value) || is.logical(value)) return(list(text = toString(utils::head(value, 32))))
  if (!is.numeric(value) || length(value) > 32) return(list(fault = sprintf("is %d values, which is not what the part asks for", length(value))))
  if (!length(value) || !all(is.finite(value))) return(list(fault = "is not a finite number"))
  list(numbers = as.list(as.double(value)), names = as.list(names(value)))
}

values_of <- function(names, space) {
  found <- record()
  for (name in names) for (spelling in c(gsub("_", ".", name), name)) {
    value <- resolve(spelling, space)
    if (!is.null(value) && !identical(value, NA)) found[[name]] <- given(value)
  }
  found
}
