#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The versions of Python, Java and .NET that Debian lacks. Python needs the module, and so a guest.

load ../host/perf
load ../runtimes

setup_file() {
	probe_perf
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# Every sample must be whole, and one cannot be while the kernel moves its page to another node.
in_guest() {
	"$ROOT/scripts/guest" --append numa_balancing=disable \
		bash -ec "cd /tmp; source $ROOT/tests/bats/runtimes.bash; $1"
}

# python_in_guest PACKAGE=VERSION
python_in_guest() {
	needs_runtime "$1"
	in_guest "check_python $runtime/bin/python"
}

@test "python 3.11 from conda-forge" {
	python_in_guest python=3.11
}

# bats test_tags=core
@test "python 3.12" {
	python_in_guest python=3.12
}

@test "python 3.12 with -X perf has each frame once" {
	needs_runtime python=3.12
	in_guest "record perf -- $runtime/bin/python -X perf -S $CASES/cases.py chain
		own_frames perf
		expect_own perf chain '<module>;chain;middle;hot'"
}

@test "python 3.13" {
	python_in_guest python=3.13
}

# bats test_tags=core
@test "python 3.14" {
	python_in_guest python=3.14
}

@test "python 3.14 without the GIL" {
	python_in_guest python-freethreading=3.14
}

@test "python 3.10 keeps its C frames, and says why" {
	needs_perf
	needs_runtime python=3.10
	ringprof record -o old.rprof -- "$runtime/bin/python" "$CASES/cases.py" chain 2>warnings
	grep 'reads those of CPython 3.11 to 3.14' warnings
	read_back old
	expect_share old chain 95 '_start;.*;_PyEval_EvalFrameDefault'
}

# bats test_tags=core
@test "java 21" {
	needs_perf
	needs_runtime openjdk=21
	check_java "$runtime"
}

# bats test_tags=core
@test "java 25" {
	needs_perf
	needs_runtime openjdk=25
	check_java "$runtime"
}

# bats test_tags=core
@test ".NET 10 has names and whole stacks, in code that is precompiled and code that is not" {
	needs_perf
	needs_runtime dotnet-sdk=10
	local home=$runtime/lib/dotnet tiers
	export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_LTTNG=0
	printf -- '-r:%s\n' "$home"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll >references
	"$home/dotnet" "$home"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize @references "$CASES/Cases.cs"
	echo '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}' \
		>Cases.runtimeconfig.json
	for tiers in 0 1; do
		DOTNET_PerfMapEnabled=1 DOTNET_TieredCompilation=$tiers record_with dotnet -- "$home/dotnet" Cases.exe
		expect_share dotnet sort 97 '[^[]*clone.*Cases::Spin.*Cases::Sort'
	done
	DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2 DOTNET_TieredCompilation=0 \
		record_with dotnet -- "$home/dotnet" Cases.exe
	expect_share dotnet sort 10 '.*Cases::Sort.*PickPivotAndPartition[^;]*PreJIT'
	ringprof record --symbols table -o plain.rprof -- "$home/dotnet" Cases.exe 2>warnings
	[[ $(grep -c DOTNET_PerfMapEnabled=1 warnings) == 1 ]]
}
