#include "trace/pt/errata.h"

#ifdef HAVE_LIBIPT

#include <intel-pt.h>

struct errata errata_of(const struct intel_pt_settings *settings)
{
	struct pt_cpu cpu = {pcv_intel, settings->cpu_family, settings->cpu_model, settings->cpu_stepping};
	struct pt_errata listed = {0};
	pt_cpu_errata(&listed, &cpu); /* it lists none for a CPU that it does not know */
	return (struct errata){listed.bdm64, listed.skd007, listed.skd022, listed.skl014};
}

#else

struct errata errata_of(const struct intel_pt_settings *settings UNUSED)
{
	return (struct errata){0};
}

#endif
