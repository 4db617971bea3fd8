"""The command line: help, values, and options that do not go together."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

TABLE = 'x,"a,b",c=d\n1,2,3\n4,5,6\n'


def listed_options(bitfilter):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", bitfilter("--help").text, re.MULTILINE))


def test_help_fits_a_terminal_and_names_the_formats(bitfilter):
    shown = bitfilter("--help", "--nonsense")
    assert max(map(len, shown.lines)) <= 80
    assert "parquet" in shown.text and not shown.stderr


def test_h_is_one_screen_that_leads_with_examples(bitfilter):
    lines = bitfilter("-h").lines
    assert len(lines) <= 22 and max(map(len, lines)) <= 80
    assert all(line.startswith("  bitfilter ") for line in lines[2:7])
    assert "--help" in lines[-1]


@pytest.mark.skipif(not shutil.which("groff"), reason="no groff")
def test_the_man_page_is_clean_and_has_every_option_and_variable(bitfilter):
    typeset = subprocess.run(
        ["groff", "-man", "-ww", "-Tutf8", "-P-cbou"],
        input=bitfilter("--generate", "man").text,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert typeset.stderr == ""
    assert max(map(len, typeset.stdout.splitlines())) <= 80
    tags = set(re.findall(r"^ {5,7}(?:-\w, )?([\w-]+)", typeset.stdout, re.MULTILINE))
    manual = (Path(__file__).parents[2] / "docs" / "command.md").read_text()
    assert listed_options(bitfilter) | set(re.findall(r"BITFILTER_\w+", manual)) <= tags


def test_the_manual_covers_every_option(bitfilter):
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    documented = set(re.findall(r"--[\w-]+", "".join(page.read_text() for page in pages)))
    options = listed_options(bitfilter)
    assert "--pred" in options
    assert options - documented == set()


def test_the_help_the_man_page_and_the_manual_list_every_function(bitfilter):
    refusal = bitfilter("-p", "no_such_thing(x)", stdin=TABLE, status=2).stderr
    functions = re.search(r"there are (.*)", refusal)[1].split(", ")
    assert "coalesce" in functions
    assert re.search(r"% &(.*)Elsewhere", bitfilter("--help").text, re.S)[1].split() == functions
    page = bitfilter("--generate", "man").text.replace("\n\\&", " ").replace("\\-", "-")
    listed = re.findall(r"^\.B (\w+\(.*\))\n(.*)\.$", page, re.M)
    assert [call.partition("(")[0] for call, _ in listed] == functions
    manual = (Path(__file__).parents[2] / "docs" / "expressions.md").read_text()
    section = manual.partition("\n## Functions\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+\(.*\))` \| (.*) \|$", section, re.M)
    assert [(call, summary.replace("`", "")) for call, summary in rows] == listed


def test_version_is_the_name_and_three_numbers(bitfilter):
    assert re.fullmatch(r"bitfilter \d+\.\d+\.\d+\n", bitfilter("--version").text)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--prde x", "unknown option --prde; did you mean --pred?"),
        ("--predicate=x", "did you mean --pred?"),
        ("--count_by x", "did you mean --count-by?"),
        ("--co", "--co could be --comment or --count or --count-by or --count-distinct"),
        ("--where x>1", "unknown option --where; write the condition with --pred"),
        ("--GROUP_BY=x", "--count-by"),
        ("--order-by x", "--sort"),
        ("-c --desc", "the direction goes in --sort"),
        ("--limit 5", ["--max-count", "--top"]),
        ("--head", "--max-count"),
        ("--distinct", "--unique"),
        ("-p --where --zzz", "unknown option --zzz"),
        ("--max-fail 101%", "from 0% to 100%"),
        ("--max-fail %", "from 0% to 100%"),
        ("--max-fail 0.5", "whole number"),
        ("--zzz", "--help lists the options"),
        ("-cZ", "unknown option -Z"),
        ("--count=3", "--count takes no value"),
        ("-p", "--pred needs a value"),
        ("-o ''", "--output: its value is empty"),
        ("-o a.csv -o b.csv", "given twice"),
        ("-m -1", "--max-count: '-1' should be a whole number, 0 or more"),
        ("-m 1.5", "whole number"),
        ("-m 18446744073709551616", "too large"),
        ("-j 0", "--threads: '0' should be a whole number, 1 or more"),
        ("--memory 12Q", "no size"),
        ("--memory 0", "no size"),
        ("--memory 99999999999T", "no size"),
        ("-d ';;'", "one ASCII character"),
        ("-d '\"'", "cannot separate"),
        ("--device tpu", "auto, cpu, gpu"),
        ("--device gpu:-1", "gpu:N"),
        ("--from table", "no input format"),
        ("--to xlsx", "no output format; use one of "),
        ("--compress rar", "unknown codec"),
        ("--generate csh", "use one of man, bash, zsh, fish"),
        ("--type x", "COL=TYPE"),
        ("--type x=int9", "int9"),
        ("--type x=int8 --type x=int16", "two types"),
        ("-s x,,y", "missing"),
        ("-s '\"x'", "no closing quote"),
        ("-s '\"x\"y'", "follows the closing quote"),
        ("--in keys.csv", "COL=FILE[:KEY]"),
        ("--in x=:k", "FILE is missing"),
        ("--in x,y=keys.csv:k", "each COL needs one KEY"),
        ("--asof x=keys.csv:a..", "missing"),
        ("--set 'a b=keys.csv'", "no NAME"),
        ("--set s=a.csv --set s=b.csv", "two sets"),
        ("--set s=a.csv:x,y", "one KEY"),
        ("--bucket x,y=1,2", "one column"),
        ("--rule 'x>=5'", "'x>' before the '=' is no NAME"),
        ("--rule 'a=x>1' --rule 'a=x>2'", "already a rule 'a'"),
        ("--rules missing.txt", "missing.txt: cannot open"),
        ("-q -c", "--quiet cannot be used with --count"),
        ("-q -o out.csv", "--quiet cannot be used with --output"),
        ("-q --rest out.csv", "--rest"),
        ("-q --rule 'a=x>1'", "--rule"),
        ("-c --top 3", "--top needs --count-by"),
        ("--max-fail 0", "--max-fail needs --rule"),
        ("--passed out.csv", "--passed needs --rule"),
        ("--failed out.csv", "--failed needs --rule"),
        ("--rule 'a=x>1' --sum x", "--rule cannot be used with --sum"),
        ("--partition-by x", "needs -o"),
        ("--partition-by x -o -", "needs -o"),
        ("--partition-by x -o out -c", "--partition-by cannot be used with --count"),
        ("-n -c", "--row-number cannot be used with --count"),
        ("-n --rule 'a=x>1'", "--row-number cannot be used with --rule"),
        ("--schema -p 'x>1'", "--schema cannot be used with --pred"),
        ("--schema --verify", "--schema cannot be used with --verify"),
        ("--verify -o out.csv", "--verify cannot be used with --output"),
        ("--from col --no-header", "delimited text"),
        ("- -", "only once"),
        ("--in x=-", "only once"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(bitfilter, tmp_path, arguments, says):
    assert not bitfilter.fails(*shlex.split(arguments), stdin=TABLE, says=says).stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", ["512M", "512mb", "2GiB", "1.5G", "1 T", "536870912"])
def test_a_size_takes_the_usual_units(bitfilter, size):
    assert bitfilter("-c", "--memory", size, stdin=TABLE).text == "2\n"


def test_too_little_memory_names_the_flag(bitfilter):
    bitfilter.fails("-c", "--memory", "1K", stdin=TABLE, says="--memory")


@pytest.mark.parametrize("tab", ["\t", "\\t", "tab"])
def test_a_tab_can_be_spelled_out(bitfilter, tab):
    assert bitfilter("-d", tab, "-s", "b", stdin="a,z\tb\n1,2\t3\n").text == "b\n3\n"


def test_names_with_separators_are_quoted_and_spaces_are_dropped(bitfilter):
    chosen = bitfilter("-s", '"a,b", x', "-s", '"c=d"', stdin=TABLE)
    assert chosen.text == '"a,b",x,c=d\n2,1,3\n5,4,6\n'
    assert bitfilter("-s", '"a""b"', stdin='x,"a""b"\n1,2\n').text == '"a""b"\n2\n'


def test_a_type_may_hold_commas_and_its_column_an_equals_sign(bitfilter):
    schema = bitfilter("--type", '"c=d"=decimal(12,2)', "--schema", stdin=TABLE)
    assert 'c=d,"decimal(12,2)"' in schema.text


def test_options_and_inputs_mix_and_two_dashes_end_the_options(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    (tmp_path / "-v").write_text(TABLE)
    assert bitfilter("in.csv", "-c", "--", "-v", env={"POSIXLY_CORRECT": "1"}).text == "4\n"


def test_the_device_flag_overrides_the_environment(bitfilter):
    wrong = {"BITFILTER_DEVICE": "tpu"}
    bitfilter.fails("-c", stdin=TABLE, env=wrong, says="BITFILTER_DEVICE: unknown device")
    assert bitfilter("-c", "--device", "cpu", stdin=TABLE, env=wrong).text == "2\n"


def test_gpu_needs_a_gpu_but_auto_does_not(bitfilter):
    none = {"CUDA_VISIBLE_DEVICES": ""}
    bitfilter.fails("-p", "x>1", "--device", "gpu", stdin=TABLE, env=none, says="GPU")
    assert bitfilter("-cp", "x>1", "--device", "auto", stdin=TABLE, env=none).text == "1\n"


def test_an_unknown_instruction_set_is_an_error(bitfilter):
    bitfilter.fails("-c", stdin=TABLE, env={"BITFILTER_ISA": "mmx"}, says="BITFILTER_ISA")


def test_skipping_can_be_turned_off(bitfilter):
    bitfilter("--partition-by", "k", "-o", "t", stdin="k,x\n1,1\n2,2\n3,3\n")
    for skipping, skipped in ("on", 1), ("off", 0):
        env = {"BITFILTER_SKIPPING": skipping}
        result = bitfilter("-cp", "k>1 AND x>2", "--stats", "t", env=env)
        assert result.text == "1\n"
        assert f"files:   3 in all, {skipped} skipped" in result.stderr
        assert ("groups:  3 in all, 0 skipped" in result.stderr) == (skipping == "off")
    bitfilter.fails("-c", "t", env={"BITFILTER_SKIPPING": "no"}, says="BITFILTER_SKIPPING=no")


def test_too_little_memory_for_the_threads_names_them_too(bitfilter):
    bitfilter.fails("-c", "--memory", "1K", "-j", 4, stdin=TABLE, says="lower --threads")
    assert "--threads" not in bitfilter("-c", "--memory", "1K", stdin=TABLE, status=2).stderr
