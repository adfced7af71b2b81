/* Turns symbols into the names that a programmer wrote: those of C++, Rust, D and OCaml. */
#pragma once

/* To be freed. What is not mangled is copied. */
char *demangle(const char *symbol);

/* Java agents name code that has others inlined as "OUTER->INNER". Returns the first such arrow, or NULL. */
const char *java_inline_arrow(const char *symbol);
