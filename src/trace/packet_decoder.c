#include "trace/packet_decoder.h"

#include "trace/etm/etm.h"
#include "trace/pt/intel_pt.h"

const struct packet_decoder *packet_decoder_for(const struct recording *recording)
{
	static const struct packet_decoder *const decoders[TRACE_FORMATS] = {
		[TRACE_INTEL_PT] = &intel_pt_decoder,
		[TRACE_ETM] = &etm_decoder,
	};
	return decoders[recording->trace.format];
}

bool packet_decoders_require(const struct recording_set *set, struct error *error)
{
	vector_each (recording, &set->recordings) {
		const struct packet_decoder *decoder = packet_decoder_for(*recording);
		if ((*recording)->streams.count && decoder->missing_library)
			return fail(
				error,
				"%s: it holds %s trace, and this perfreel was built without %s; install %s and build it "
				"again, or convert only the file's samples with --weight=samples",
				(*recording)->name, decoder->name, decoder->missing_library,
				decoder->packages);
	}
	return true;
}

bool packet_decoders_check_clocks(struct recording_set *set, struct error *error)
{
	vector_each (recording, &set->recordings) {
		const struct packet_decoder *decoder = packet_decoder_for(*recording);
		if ((*recording)->streams.count && decoder->check_clock &&
		    !decoder->check_clock(*recording, error))
			return false;
	}
	return true;
}
