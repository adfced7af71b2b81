/* Warns of what makes a compiler profile worth less than it looks. */
#pragma once

#include "convert/profile_pass.h"

void profile_advise(const struct profile_pass *);
