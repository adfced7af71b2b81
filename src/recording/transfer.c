#include "recording/transfer.h"

const char *gap_cause_name(enum gap_cause cause)
{
	static const char *const names[GAP_CAUSES] = {
		[GAP_OVERFLOW] = "overflow",
		[GAP_LOST] = "lost",
		[GAP_MISSING_CODE] = "missing_code",
		[GAP_MISMATCH] = "mismatch",
		[GAP_UNSUPPORTED_CODE] = "unsupported_code",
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
		[MARK_FREQUENCY] = "frequency",
		[MARK_MWAIT] = "mwait",
		[MARK_SLEEP] = "power_entry",
		[MARK_STOP] = "execution_stop",
		[MARK_WAKE] = "power_exit",
		[MARK_EVENT] = "event",
		[MARK_EVENT_DATA] = "event_data",
		[MARK_INTERRUPT_FLAG] = "interrupt_flag",
		[MARK_GUEST_ENTRY] = "guest_entry",
		[MARK_GUEST_EXIT] = "guest_exit",
		[MARK_PEBS] = "pebs",
	};
	return names[kind];
}
