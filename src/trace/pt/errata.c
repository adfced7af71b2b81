#include "trace/pt/errata.h"

#include <intel-pt.h>

struct errata errata_of(const struct trace_settings *settings)
{
	struct pt_cpu cpu = {pcv_intel, settings->cpu_family, settings->cpu_model, settings->cpu_stepping};
	struct pt_errata listed = {0};
	pt_cpu_errata(&listed, &cpu); /* it lists none for a CPU that it does not know */
	return (struct errata){listed.bdm64, listed.skd007, listed.skd022, listed.skl014};
}
