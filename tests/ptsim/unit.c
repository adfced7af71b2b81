#include "unit.h"

static bool is_etm(const struct unit *unit)
{
	return unit->etm.options;
}

uint64_t unit_now(const struct unit *unit)
{
	return is_etm(unit) ? unit->etm.now : unit->pt.now;
}

void unit_advance(struct unit *unit, uint64_t cycles)
{
	if (is_etm(unit))
		unit->etm.now += cycles;
	else
		pt_advance(&unit->pt, cycles);
}

void unit_start(struct unit *unit, struct origin at)
{
	if (is_etm(unit))
		etm_start(&unit->etm, at.cycles, at.cpu, at.tid);
	else
		pt_start(&unit->pt, at.cycles);
}

/* Arm's drivers write an AUX record each time that they stop. */
bool unit_should_drain(const struct unit *unit)
{
	enum { CHUNK_SIZE = 512 << 10 };
	return is_etm(unit) || unit->pt.out.count >= CHUNK_SIZE;
}

bytes unit_take(struct unit *unit)
{
	return is_etm(unit) ? etm_take(&unit->etm) : pt_take(&unit->pt);
}

void unit_enable(struct unit *unit, uint64_t address)
{
	if (is_etm(unit))
		etm_enable(&unit->etm, address);
	else
		pt_enable(&unit->pt, address);
}

void unit_syscall(struct unit *unit, uint64_t return_address)
{
	if (is_etm(unit))
		etm_exception(&unit->etm, ETM_SYSCALL, return_address);
	else
		pt_syscall(&unit->pt);
}

void unit_interrupt(struct unit *unit, uint64_t address)
{
	if (is_etm(unit))
		etm_exception(&unit->etm, ETM_INTERRUPT, address);
	else
		pt_interrupt(&unit->pt, address);
}

static void branch_in_pt(struct pt *pt, enum branch branch, uint64_t next, uint64_t to)
{
	if (branch == BR_ICALL || (branch == BR_CALL && to != next))
		pt_call(pt, next);
	if (branch == BR_COND)
		pt_conditional(pt, to != next);
	else if (branch == BR_ICALL || branch == BR_IJUMP)
		pt_indirect(pt, to);
	else if (branch == BR_RET)
		pt_return(pt, to);
}

static void branch_in_etm(struct etm *etm, enum branch branch, uint64_t next, uint64_t to)
{
	if (branch == BR_ICALL || branch == BR_CALL)
		etm_call(etm, next);
	if (branch == BR_ICALL || branch == BR_IJUMP)
		etm_indirect(etm, to);
	else if (branch == BR_RET)
		etm_return(etm, to);
	else if (branch != BR_NONE)
		etm_atom(etm, branch != BR_COND || to != next);
}

void unit_branch(struct unit *unit, const struct step *step)
{
	if (is_etm(unit))
		branch_in_etm(&unit->etm, step->branch, step->block->next, step->next->start);
	else
		branch_in_pt(&unit->pt, step->branch, step->block->next, step->next->start);
}

/* ETM can only speak of the place after a branch, since nothing else shows how far control has come. */
void unit_sync_if_due(struct unit *unit, const struct step *step)
{
	if (!is_etm(unit))
		pt_sync_if_due(&unit->pt, step->next->start);
	else if (step->branch != BR_NONE)
		etm_sync_if_due(&unit->etm, step->next->start);
}

void unit_overflow(struct unit *unit, uint64_t lost_cycles, uint64_t resume_address)
{
	if (is_etm(unit))
		etm_overflow(&unit->etm, lost_cycles, resume_address);
	else
		pt_overflow(&unit->pt, lost_cycles, resume_address);
}
