#include "trace/etm/packets.h"

#ifdef HAVE_OPENCSD

#include "base/memory.h"

#include <opencsd/c_api/opencsd_c_api.h>
#include <pthread.h>

struct processor {
	dcd_tree_handle_t tree;
	struct etm_unit unit;
	struct etm_packets *user;
	struct processor *next_idle;
};

/* OpenCSD lists its processors in globals that it does not lock, and never frees all of one. So they are
 * made under a lock, and kept for reuse. */
static pthread_mutex_t processors_lock = PTHREAD_MUTEX_INITIALIZER;
static struct processor *idle_processors;

/* Nearly every packet comes here. It is written in place, since copying a struct that was just built stalls.
 */
static ALWAYS_INLINE void add(struct etm_packets *packets, uint64_t position, enum etm_kind kind,
			      uint64_t value, uint32_t count)
{
	struct etm_elements *committed = &packets->speculation.committed;
	if (unlikely(packets->speculation.most)) {
		speculation_add(&packets->speculation,
				(struct etm_element){value, position, count, .kind = (uint8_t)kind});
		return;
	}
	vector_reserve(committed, 1);
	struct etm_element *element = &committed->at[committed->count++];
	element->value = value;
	element->position = position;
	element->count = count;
	element->kind = (uint8_t)kind;
}

static void add_atoms(struct etm_packets *packets, uint64_t position, const ocsd_etmv4_i_pkt *packet)
{
	if (packet->atom.num)
		add(packets, position, ETM_ATOMS, packet->atom.En_bits, packet->atom.num);
}

static void add_address(struct etm_packets *packets, uint64_t position, uint64_t address)
{
	if (likely(!packets->awaits_address)) {
		add(packets, position, ETM_ADDRESS, address, 0);
		return;
	}
	packets->awaits_address = false;
	packets->incomplete.value = address;
	speculation_add(&packets->speculation, packets->incomplete);
}

static void add_context(struct etm_packets *packets, uint64_t position, const etmv4_context_t *context)
{
	bool is_in_vmid = etm_unit_has_thread_in_vmid(packets->unit);
	bool has_thread = is_in_vmid ? context->updated_v : context->updated_c;
	if (context->updated)
		speculation_add(&packets->speculation,
				(struct etm_element){is_in_vmid ? context->VMID : context->ctxtID, position,
						     .kind = ETM_CONTEXT,
						     .flags = (context->SF ? ETM_IS_64_BIT : 0) |
							      (has_thread ? ETM_HAS_THREAD : 0)});
}

static void add_trace_info(struct etm_packets *packets, uint64_t position, const ocsd_etmv4_i_pkt *packet)
{
	/* Elements from before the first sync point may still be committed or cancelled after it. */
	if (!packets->has_trace_info && packet->curr_spec_depth)
		add(packets, position, ETM_UNSEEN, 0, packet->curr_spec_depth);
	packets->has_trace_info = true;
	add(packets, position, ETM_TRACE_INFO, 0, 0);
}

static void await_address(struct etm_packets *packets, struct etm_element element)
{
	packets->awaits_address = true;
	packets->incomplete = element;
}

static void lose_sync(struct etm_packets *packets, uint64_t position, enum etm_kind cause)
{
	speculation_end(&packets->speculation,
			(struct etm_element){.position = position, .kind = (uint8_t)cause});
	packets->has_trace_info = packets->awaits_address = false;
}

/* The packets that resolve speculation. False if there is nothing for them to resolve. */
static bool resolve(struct etm_packets *packets, uint64_t position, const ocsd_etmv4_i_pkt *packet)
{
	struct speculation *speculation = &packets->speculation;
	if (packet->type == ETM4_PKT_I_COMMIT)
		return !speculation->most || speculation_commit(speculation, packet->commit_elements);
	if (packet->type == ETM4_PKT_I_CANCEL_F1)
		return speculation_cancel(speculation, packet->cancel_elements);
	if (packet->type != ETM4_PKT_I_CANCEL_F1_MISPRED)
		add_atoms(packets, position, packet);
	return speculation_cancel(speculation, packet->cancel_elements) &&
	       speculation_mispredict(speculation);
}

static void take_cycle_count(struct etm_packets *packets, uint64_t position, const ocsd_etmv4_i_pkt *packet)
{
	struct speculation *speculation = &packets->speculation;
	add(packets, position, ETM_CYCLES, packet->cycle_count, 0);
	if (packet->pkt_valid.bits.commit_elem_valid) /* OpenCSD 1.3 makes some of these too large */
		speculation_commit(speculation, MIN(packet->commit_elements, speculation->depth));
}

/* False for a packet that makes no sense. */
static COLD bool take_rare(struct etm_packets *packets, uint64_t position, const ocsd_etmv4_i_pkt *packet)
{
	enum { AT_TARGET = 2, INSTRUMENTATION = 0x09 };
	switch ((unsigned)packet->type) {
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
		add_context(packets, position, &packet->context);
		add_address(packets, position, packet->v_addr.val);
		break;
	case ETM4_PKT_I_CTXT: add_context(packets, position, &packet->context); break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		add(packets, position, ETM_SOURCE_ADDRESS, packet->v_addr.val, 1);
		break;
	case ETM4_PKT_I_EXCEPT:
		await_address(packets,
			      (struct etm_element){0, position, 1, .kind = ETM_EXCEPTION,
						   .flags = packet->exception_info.addr_interp == AT_TARGET
								    ? ETM_IS_AT_TARGET
								    : 0});
		break;
	case ETM4_PKT_I_Q:
		await_address(packets, (struct etm_element){0, position, 1, packet->Q_pkt.q_count, ETM_Q});
		if (packet->Q_pkt.addr_present)
			add_address(packets, position, packet->v_addr.val);
		break;
	case ETM4_PKT_I_TRACE_INFO: add_trace_info(packets, position, packet); break;
	case ETM4_PKT_I_TRACE_ON: add(packets, position, ETM_TRACE_ON, 0, 0); break;
	case ETM4_PKT_I_TIMESTAMP: add(packets, position, ETM_TIMESTAMP, packet->ts.timestamp, 0); break;
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3: take_cycle_count(packets, position, packet); break;
	case ETM4_PKT_I_COMMIT ... ETM4_PKT_I_CANCEL_F3: return resolve(packets, position, packet);
	case ETE_PKT_I_TRANS_ST:
		add(packets, position, ETM_TRANSACTION_BEGIN, 0, 0);
		if (etm_unit_commits_transaction_start(packets->unit))
			add(packets, position, ETM_UNSEEN, 0, 1);
		break;
	case ETE_PKT_I_TRANS_COMMIT: add(packets, position, ETM_TRANSACTION_COMMIT, 0, 0); break;
	case ETE_PKT_I_TRANS_FAIL: add(packets, position, ETM_TRANSACTION_ABORT, 0, 0); break;
	case ETM4_PKT_I_OVERFLOW: lose_sync(packets, position, ETM_OVERFLOW); break;
	case ETM4_PKT_I_DISCARD: lose_sync(packets, position, ETM_DISCARD); break;
	case ETE_PKT_I_PE_RESET: add(packets, position, ETM_TRACE_ON, 0, 0); break;
	case ETM4_PKT_I_ASYNC:
	case ETM4_PKT_I_IGNORE:
	case ETM4_PKT_I_EVENT:
	case ETM4_PKT_I_EXCEPT_RTN:
	case ETE_PKT_I_TS_MARKER:
	case INSTRUMENTATION: break;
	default: return false;
	}
	return true;
}

static ocsd_datapath_resp_t take_packet(const void *context, ocsd_datapath_op_t operation,
					ocsd_trc_index_t index, const void *opaque)
{
	struct etm_packets *packets = ((const struct processor *)context)->user;
	const ocsd_etmv4_i_pkt *packet = opaque;
	if (unlikely(operation != OCSD_OP_DATA))
		return OCSD_RESP_CONT;
	uint64_t position = packets->base + (uint64_t)(int32_t)((uint32_t)index - packets->base_index);
	if (packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type <= ETM4_PKT_I_ATOM_F3) {
		add_atoms(packets, position, packet);
	} else if (packet->type >= ETM4_PKT_I_ADDR_MATCH && packet->type <= ETM4_PKT_I_ADDR_L_64IS1) {
		add_address(packets, position, packet->v_addr.val);
	} else if (!take_rare(packets, position, packet) && packets->has_trace_info) {
		packets->is_damaged = true;
		packets->damaged_at = position;
		return OCSD_RESP_FATAL_INVALID_DATA;
	}
	return OCSD_RESP_CONT;
}

/* To the packet processor, ETE is version 5 of ETM. Older releases of OpenCSD give out its packets only so.
 */
static ocsd_etmv4_cfg configuration_of(const struct etm_unit *unit)
{
	uint32_t version = (unit->devarch >> 12 & 15) << 8 | (unit->devarch >> 16 & 15) << 4;
	return (ocsd_etmv4_cfg){.reg_idr0 = unit->idr0,
				.reg_idr1 = unit->devarch ? (unit->idr1 & ~0xff0U) | version : unit->idr1,
				.reg_idr2 = unit->idr2,
				.reg_idr8 = unit->idr8,
				.reg_configr = unit->configr,
				.reg_traceidr = 1,
				.arch_ver = ARCH_AA64,
				.core_prof = profile_CortexA};
}

static struct processor *new_processor(const struct etm_unit *unit)
{
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, false); /* it would keep each error in a global */
	struct processor *processor = NEW(struct processor);
	*processor = (struct processor){ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0), *unit};
	ocsd_etmv4_cfg configuration = configuration_of(unit);
	unsigned char id;
	if (processor->tree &&
	    ocsd_dt_create_decoder(processor->tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_PACKET_PROC,
				   &configuration, &id) == OCSD_OK &&
	    ocsd_dt_attach_packet_callback(processor->tree, id, OCSD_C_API_CB_PKT_SINK, (void *)take_packet,
					   processor) == OCSD_OK)
		return processor;
	ocsd_destroy_dcd_tree(processor->tree);
	free(processor);
	return NULL;
}

bool etm_packets_init(struct etm_packets *packets, const struct etm_unit *unit)
{
	*packets = (struct etm_packets){.unit = unit, .speculation.most = unit->idr8};
	pthread_mutex_lock(&processors_lock);
	struct processor **link = &idle_processors;
	while (*link && memcmp(&(*link)->unit, unit, sizeof *unit) != 0)
		link = &(*link)->next_idle;
	packets->processor = *link ? *link : new_processor(unit);
	if (*link)
		*link = (*link)->next_idle;
	pthread_mutex_unlock(&processors_lock);
	if (packets->processor)
		packets->processor->user = packets;
	return packets->processor;
}

void etm_packets_deinit(struct etm_packets *packets)
{
	speculation_free(&packets->speculation);
	if (!packets->processor)
		return;
	pthread_mutex_lock(&processors_lock);
	packets->processor->next_idle = idle_processors;
	idle_processors = packets->processor;
	pthread_mutex_unlock(&processors_lock);
}

void etm_packets_reset(struct etm_packets *packets)
{
	ocsd_dt_process_data(packets->processor->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	packets->has_trace_info = packets->awaits_address = packets->is_damaged = false;
}

bool etm_packets_feed(struct etm_packets *packets, const uint8_t *bytes, size_t size, uint64_t position)
{
	uint32_t taken = 0;
	packets->base = position;
	packets->base_index = (uint32_t)position;
	ocsd_datapath_resp_t response = ocsd_dt_process_data(
		packets->processor->tree, OCSD_OP_DATA, packets->base_index, (uint32_t)size, bytes, &taken);
	if (OCSD_DATA_RESP_IS_FATAL(response) && !packets->is_damaged)
		packets->damaged_at = position + taken - (taken > 0);
	return !OCSD_DATA_RESP_IS_FATAL(response);
}

#else

bool etm_packets_init(struct etm_packets *packets, const struct etm_unit *unit)
{
	*packets = (struct etm_packets){.unit = unit};
	return false;
}

void etm_packets_deinit(struct etm_packets *packets UNUSED)
{
}

void etm_packets_reset(struct etm_packets *packets UNUSED)
{
}

bool etm_packets_feed(struct etm_packets *packets UNUSED, const uint8_t *bytes UNUSED, size_t size UNUSED,
		      uint64_t position UNUSED)
{
	return false;
}

#endif
