import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.errors import InputError
from gpuclust.io.readers.gene_sets import read_gene_sets

GMT = "first\tabout it\tA\tB\tNA\nsecond\t\tB\tC\n"
OBO = """format-version: 1.2

[Term]
id: GO:1
name: root
namespace: biological_process

[Term]
id: GO:2
name: middle: a process
namespace: biological_process
alt_id: GO:20
is_a: GO:1 ! root

[Term]
id: GO:3
name: part
namespace: biological_process
relationship: part_of GO:2 ! middle
relationship: regulates GO:4

[Term]
id: GO:4
name: shortcut
namespace: biological_process
is_a: GO:2
is_a: GO:1 {source="x"}

[Term]
id: GO:5
is_obsolete: true
replaced_by: GO:4

[Term]
id: GO:6
name: function
namespace: molecular_function
relationship: part_of GO:3

[Typedef]
id: part_of
is_a: overlaps
"""
GAF = "!gaf-version: 2.2\n" + "".join(
    f"DB\t{gene}\t{symbol}\t{qualifier}\t{term}\tref\t{evidence}\t\tP\t\t{synonyms}\tp\tt\td\tDB\t\t\n"
    for gene, symbol, qualifier, term, evidence, synonyms in [
        ("S1", "AAA1", "involved_in", "GO:3", "IDA", "Y1|shared|Y2|BBB1"),
        ("S1", "AAA1", "NOT|involved_in", "GO:4", "IDA", "Y1|shared|Y2|BBB1"),
        ("S2", "BBB1", "involved_in", "GO:20", "IEA", "Y2|shared|old"),
        ("S3", "CCC1", "involved_in", "GO:1", "ND", ""),
        ("S4", "DDD1", "involved_in", "GO:5", "IMP", ""),
        ("S4", "DDD1", "involved_in", "GO:99", "IMP", ""),
        ("S5", "EEE1", "enables", "GO:6", "IMP", ""),
    ]
)
FILES = {"sets.gmt": GMT, "go.gaf": GAF, "go.obo": OBO}


def contents(sets):
    rows = sets.members.toarray() > 0
    return {name: set(sets.genes[row]) for name, row in zip(sets.sets.index, rows, strict=True)}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        GMT,
        "\ufeff" + GMT.replace("\n", "\r\n"),
        "# made by hand\n\n" + GMT.replace("\n", "\t\t\n") + "\t\t\nempty\tna\n",
        '"first"\t"about, it"\t"A"\t B \tNA\tA\nsecond\t"stray\tB\tC',
    ],
)
def test_gmt_as_people_save_it(tmp_path, text):
    path = tmp_path / "sets.gmt.gz"
    path.write_bytes(gzip.compress(text.encode()))
    assert contents(read_gene_sets(path)) == {"first": {"A", "B", "NA"}, "second": {"B", "C"}}


def test_annotations_pass_up_is_a_and_part_of_within_a_namespace(folder):
    sets = read_gene_sets(folder / "go.gaf", folder / "go.obo")
    assert contents(sets) == {
        "GO:1": {"S1", "S2", "S4"},
        "GO:2": {"S1", "S2", "S4"},
        "GO:3": {"S1"},
        "GO:4": {"S4"},
        "GO:6": {"S5"},
    }
    assert sets.sets["depth"].tolist() == [0, 1, 2, 1, 0]
    assert sets.sets.loc["GO:2", "name"] == "middle: a process"
    assert "1 annotations" in sets.notes[0]


def test_ids_outrank_symbols_outrank_synonyms(folder):
    sets = read_gene_sets(folder / "go.gaf", folder / "go.obo")
    names = ["S1", "BBB1", "Y2", "old", "ccc1", "shared", "", "unknown"]
    assert sets.match(names).tolist() == [0, 1, 1, 1, 2, -1, -1, -1]


@pytest.mark.parametrize(
    ("text", "ontology", "message"),
    [
        (GMT.replace("\t", ","), None, "line 1: not a GMT line"),
        (GMT + GMT, None, "line 3: a second set is named 'first'"),
        ("", None, "holds no gene sets"),
        (GAF, None, "needs its ontology"),
        (GMT, "go.obo", "line 1: has 5 of the 15"),
        (GAF.replace("GO:", "XX:"), "go.obo", "no annotation to a term of go.obo"),
        (GAF, "sets.gmt", "no .Term. entries"),
        (GAF, "absent.obo", "absent.obo: no such file"),
    ],
)
def test_a_wrong_file_is_explained(folder, text, ontology, message):
    (folder / "given").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_sets(folder / "given", ontology and folder / ontology)


@settings(max_examples=150)
@given(
    name=st.sampled_from(sorted(FILES)),
    zipped=st.booleans(),
    place=st.floats(0, 1),
    lost=st.sampled_from([0, 1, 7, 10_000]),
    junk=st.binary(max_size=3) | st.sampled_from([b"\t", b"\n", b'"', b"[", b"\nis_a: GO:3\n"]),
)
def test_a_damaged_file_is_read_or_refused_in_one_line(
    tmp_path_factory, name, zipped, place, lost, junk
):
    folder, paths = tmp_path_factory.mktemp("damaged"), {}
    for each, text in FILES.items():
        data = gzip.compress(text.encode(), mtime=0) if zipped else text.encode()
        cut = int(place * len(data))
        paths[each] = folder / (each + ".gz" * zipped)
        paths[each].write_bytes(data[:cut] + junk + data[cut + lost :] if each == name else data)
    arguments = [paths[name]] if name == "sets.gmt" else [paths["go.gaf"], paths["go.obo"]]
    try:
        sets = read_gene_sets(*arguments)
    except InputError as error:
        assert str(folder) in str(error)
        assert "\n" not in str(error)
    else:
        assert sets.members.shape == (len(sets.sets), len(sets.genes))
        assert sets.members.max() == 1
        assert np.array_equal(sets.match(sets.genes), np.arange(len(sets.genes)))


def test_real_files(shared):
    hallmarks = contents(read_gene_sets(shared / "data/formats/gmt_hallmark_v7.0.gmt"))
    assert (len(hallmarks), len(hallmarks["HALLMARK_TNFA_SIGNALING_VIA_NFKB"])) == (50, 200)
    yeast = shared / "data/yeast"
    go = read_gene_sets(yeast / "sgd-bp.gaf.gz", yeast / "go-basic-bp.obo.gz")
    transcription = go.members[[go.sets.index.get_loc("GO:0006351")]].indices
    assert len(set(go.match(["YAL001C", "TFC3", "S000000001"]))) == 1
    assert go.match(["YAL001C"])[0] in transcription
