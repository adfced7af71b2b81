#include "input/perf/etm_settings.h"

enum header_field { HEADER_VERSION, PMU_AND_CPUS, IS_SNAPSHOT, HEADER_FIELDS };

/* The registers in a CPU's block. Before them come a magic number, the CPU's number, and from version 1 on
 * the count of registers. */
enum unit_field { CONFIGR, TRACEIDR, IDR0, IDR1, IDR2, IDR8, AUTHSTATUS, COMMON_FIELDS };

enum { CONFIG_TIMESTAMPS_AT = 28 };

static const uint64_t etm4_magic = 0x4040404040404040, ete_magic = 0x5050505050505050;

void etm_setup_announce(struct etm_setup *setup, int32_t cpu, uint64_t hardware_id)
{
	struct etm_source source = {cpu, (uint32_t)(hardware_id >> 8), (uint8_t)hardware_id};
	struct map_entry *seen = map_put(&setup->announced_by_cpu_and_id, (uint32_t)cpu, source.trace_id);
	if (!seen->value)
		vector_push(&setup->announced, source);
	seen->value = 1;
}

void etm_setup_free(struct etm_setup *setup)
{
	vector_free(&setup->cpus);
	vector_free(&setup->announced);
	map_free(&setup->announced_by_cpu_and_id);
}

/* Reads the CPU whose magic number is at `block`. False unless its timestamps are known to count the CPU's
 * timer. */
static bool read_cpu(struct etm_setup *setup, const uint64_t *block, const uint64_t *end, uint64_t version)
{
	enum { COUNTS_TIMER = 1, USUAL_ETE_DEVARCH = 0x47705a13 };
	const uint64_t *fields = block + (version ? 3 : 2);
	size_t count = (size_t)MIN(version ? block[2] : COMMON_FIELDS, (uint64_t)(end - fields));
	bool is_ete = block[0] == ete_magic;
	struct etm_cpu cpu = {{(int32_t)block[1], .trace_id = (uint8_t)fields[TRACEIDR]},
			      {(uint32_t)fields[CONFIGR], (uint32_t)fields[IDR0], (uint32_t)fields[IDR1],
			       (uint32_t)fields[IDR2], (uint32_t)fields[IDR8]}};
	if (is_ete)
		cpu.unit.devarch = count > COMMON_FIELDS && fields[COMMON_FIELDS]
					   ? (uint32_t)fields[COMMON_FIELDS]
					   : USUAL_ETE_DEVARCH;
	vector_push(&setup->cpus, cpu);
	size_t stamp_source = (size_t)COMMON_FIELDS + is_ete;
	return count > stamp_source && fields[stamp_source] == COUNTS_TIMER;
}

bool etm_setup_read(struct etm_setup *setup, const uint64_t *fields, size_t count,
		    const struct perf_header *header, struct trace_settings *settings)
{
	if (count < HEADER_FIELDS)
		return false;
	/* Writers differ on how long a CPU's block is, so each is found by its magic number. */
	bool stamps_count_timer = true;
	size_t shortest = COMMON_FIELDS + (fields[HEADER_VERSION] ? 3U : 2U);
	for (size_t i = HEADER_FIELDS; i + shortest <= count; i++)
		if (fields[i] == etm4_magic || fields[i] == ete_magic)
			stamps_count_timer &=
				read_cpu(setup, fields + i, fields + count, fields[HEADER_VERSION]);
	if (!setup->cpus.count)
		return false;

	struct perf_event event = {0};
	vector_each (candidate, &header->events.list)
		if (candidate->type == fields[PMU_AND_CPUS] >> 32)
			event = *candidate;
	*settings = (struct trace_settings){
		.format = TRACE_ETM,
		.has_time = etm_unit_has_timestamps(&setup->cpus.at->unit) ||
			    event.config >> CONFIG_TIMESTAMPS_AT & 1,
		.has_branches = true,
		.has_conditionals = true,
		.traces_kernel = !perf_event_has(&event, ATTR_EXCLUDE_KERNEL),
		.traces_user = !perf_event_has(&event, ATTR_EXCLUDE_USER),
		.is_snapshot = fields[IS_SNAPSHOT],
		.time_event = "cs_etm/timestamp/",
		.etm.stamps_count_timer = stamps_count_timer,
		.etm.may_be_filtered = header->command.has_filter || !header->command.hash,
	};
	return true;
}

const struct etm_cpu *etm_setup_cpu(const struct etm_setup *setup, int32_t cpu)
{
	vector_each (listed, &setup->cpus)
		if (listed->source.cpu == cpu)
			return listed;
	return setup->cpus.at;
}

const struct etm_cpu *etm_setup_find(const struct etm_setup *setup, int32_t buffer_cpu, unsigned trace_id)
{
	if (!setup->announced.count) {
		vector_each (listed, &setup->cpus)
			if (listed->source.trace_id == trace_id)
				return listed;
		return NULL;
	}
	/* CPUs with different sinks may have the same id. */
	const struct etm_source *own = NULL, *found = NULL;
	vector_each (source, &setup->announced)
		if (source->cpu == buffer_cpu && (!own || source->trace_id == trace_id))
			own = source;
	if (own && own->trace_id == trace_id)
		return etm_setup_cpu(setup, buffer_cpu);
	vector_each (source, &setup->announced)
		if (source->trace_id == trace_id && (!found || (own && source->sink == own->sink)))
			found = source;
	return found ? etm_setup_cpu(setup, found->cpu) : NULL;
}
