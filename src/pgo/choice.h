/* Decides which profiles are written, and refuses those that would mislead a compiler. */
#pragma once

#include "pgo/profiles.h"
#include "recording/stats.h"

/* The one program that a user who named none must mean. NULL, with the candidates in the error, if there is
 * none. */
struct profile *profiles_choose(struct profiles *, struct error *);

/* Fails, saying why, if the target is not what was recorded or nothing was recorded in it. */
bool target_check(const struct target *, const struct programs *, struct error *);

/* Fails if the program's file is not at hand, or its code does not fit the counts. */
bool profile_check(const struct profile *, const struct stats *, struct error *);
