/* Reads what FreeBSD's pmcstat -O wrote. */
#pragma once

#include "recording/recording.h"

bool pmclog_recognize(struct cursor first_bytes);
bool pmclog_read(struct recording_set *, const struct file *, struct error *);
