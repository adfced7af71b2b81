/* Samples that would be costly to make again for each pass, and so are kept in a temporary file. */
#pragma once

#include "recording/recording.h"

/* From now on the recording's source delivers the stored samples, and then its own. It owns the result. */
struct stored_samples *stored_samples_attach(struct recording *);

/* Keeps what a sample from a trace has. `data_address` is the memory that it accessed, or 0. */
void stored_samples_add(struct stored_samples *, const struct sample *, uint64_t data_address,
			struct error *);
