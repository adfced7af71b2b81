# shellcheck shell=bash
# Completion for perfreel(1).

_perfreel() {
	local options="--output --split --quick --weight --group-by --symfs --binary --profile-for --debug-dir
		--source-map --buildid-dir --debuginfod --vmlinux --kallsyms --inline --no-inline --stitch-lbr --no-demangle --show-stubs --time
		--pid --tid --comm --cpu --event --function --slowest --min-duration --max-slices --max-depth
		--slice-counts --strict --max-unresolved --max-regression --baseline --jobs --quiet --verbose --help
		--version --sort --last --hide --autofdo-addresses --sample-period --sample-branches --sample-frames --gate
		--guest-code --guestkallsyms --guestvmlinux --guestmount"
	local formats="perfetto chrome folded flamegraph pprof functions csv callgraph perfscript profgen bolt
		lines annotate callgrind lcov diff markdown
		autofdo perfdata listing memprof summary outliers calls"
	local weights="time instructions calls wall off-cpu latency period samples op-latency bytes allocations accesses"

	# Bash makes "=" and ":" words of their own.
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	if [[ $word == [=:] ]]; then
		[[ $word == : ]] && before=:
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	local choices=(-f)
	case $before in
	-o | --output)
		mapfile -t COMPREPLY < <(compgen -W "$formats" -S : -- "$word")
		if ((${#COMPREPLY[@]})); then
			compopt -o nospace 2>/dev/null
			return 0
		fi
		;;
	--weight) choices=(-W "$weights") ;;
	--sort) choices=(-W "self total calls median p99 max function program") ;;
	--gate) choices=(-W "functions whole") ;;
	--group-by) choices=(-W "comm pid tid none") ;;
	--autofdo-addresses) choices=(-W "offset segment") ;;
	--symfs | --debug-dir | --guestmount) choices=(-d) ;;
	--time | --[pt]id | --comm | --cpu | --event | --function | --slowest | --last | --hide | --sample-* | --min-* | --max-* | -j | --jobs) choices=(-W "") ;;
	*) [[ $word == -* && $before != : ]] && choices=(-W "$options") ;;
	esac
	[[ ${choices[0]} == -W ]] || compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "${choices[@]}" -- "$word")
}

complete -F _perfreel perfreel
