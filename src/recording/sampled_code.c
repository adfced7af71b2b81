#include "recording/sampled_code.h"

#include "recording/moved_code.h"

static const struct mapping *mapping_of(const struct recording *recording,
					const struct sampled_address *sampled)
{
	struct origin origin = sampled->origin;
	const struct thread *thread = recording_thread(recording, origin.tid, origin.cpu, origin.time);
	const struct mapping *mapping =
		thread ? space_view_find(space_view_at(thread->process->space, origin.time), sampled->address)
		       : NULL;
	return mapping && mapping->time <= origin.time ? mapping : NULL;
}

void sampled_code_finish(struct sampled_code *code, const struct recording *recording)
{
	struct moved_codes moved = moved_codes_find(recording);
	bool has_strayed = false; /* a chain that has left the mappings holds no more return addresses */
	vector_each (sampled, &code->addresses) {
		if (sampled->role == SAMPLED_RETURN && has_strayed)
			continue;
		const struct mapping *mapping = mapping_of(recording, sampled);
		has_strayed = !mapping;
		bool is_return = sampled->role == SAMPLED_RETURN;
		if (mapping && sampled->role != SAMPLED_ENTRY && !mapping->program->build_id.size &&
		    !moved_codes_add_sample(&moved, mapping, sampled->address, is_return))
			fit_evidence_add(&mapping->program->evidence,
					 sampled->address - mapping->start + mapping->offset, is_return);
	}
	moved_codes_finish(&moved);
	vector_free(&code->addresses);
}
