/* Finds when the recordings start and end, and turns the times that the user gave into absolute ones. */
#pragma once

#include "convert/plan.h"

bool plan_times(struct plan *, struct error *);
