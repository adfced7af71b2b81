#include "recording/transfer.h"

const char *gap_cause_name(enum gap_cause cause)
{
	static const char *const names[GAP_CAUSES] = {
		[GAP_OVERFLOW] = "overflow",
		[GAP_LOST] = "lost",
		[GAP_MISSING_CODE] = "missing_code",
		[GAP_MISMATCH] = "mismatch",
	};
	return names[cause];
}

const char *mark_kind_name(enum mark_kind kind)
{
	static const char *const names[MARK_KINDS] = {
		[MARK_PTWRITE] = "ptwrite",
		[MARK_TRANSACTION_BEGIN] = "transaction_begin",
		[MARK_TRANSACTION_COMMIT] = "transaction_commit",
		[MARK_TRANSACTION_ABORT] = "transaction_abort",
	};
	return names[kind];
}
