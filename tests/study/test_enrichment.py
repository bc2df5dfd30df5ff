import numpy as np
import pytest
from scipy.stats import false_discovery_control

from gpuclust.errors import InputError
from gpuclust.study import GeneSets, enrich
from tests.study.cases import exact_log10_tail, random_case, result_of


@pytest.mark.parametrize("seed", range(4))
def test_enrichment_equals_brute_force(seed):
    result, biclusters, sets = random_case(seed)
    tests = {}
    for number, (signs, _) in enumerate(biclusters, 1):
        groups = {"all": set(signs)}
        if len(set(signs.values())) > 1:
            groups["up"] = {gene for gene in signs if signs[gene] > 0}
            groups["down"] = groups["all"] - groups["up"]
        for direction, genes in groups.items():
            for name, listed in sets.items():
                measured = set(listed) & set(result.genes)
                if 5 <= len(measured) <= 18:
                    counts = (len(genes & measured), len(genes), len(measured), 60)
                    tests[number, direction, name] = (counts, genes & measured)
    p = {key: exact_log10_tail(*counts) for key, (counts, _) in tests.items()}
    q = dict(zip(p, false_discovery_control(10 ** np.array(list(p.values()))), strict=True))

    found = enrich(result, sets, max_size=18)

    assert found.tests == len(tests)
    rows = {(row.bicluster, row.direction, row.set): row for row in found.table.itertuples()}
    assert rows and set(rows) == {key for key in q if q[key] <= 0.05}
    for key, row in rows.items():
        assert (row.overlap, row.bicluster_genes, row.set_genes, row.background) == tests[key][0]
        assert set(row.genes.split(", ")) == tests[key][1]
        assert (row.log10_p, 10**row.log10_q) == pytest.approx((p[key], q[key]))
    assert found.table.equals(found.table.sort_values(["bicluster", "log10_p"], kind="stable"))


def test_two_rows_for_one_gene_count_once():
    genes = ["ENSG1.2", "ENSG1.2#2", *(f"g{i}" for i in range(20))]
    result = result_of([(dict.fromkeys(genes[:4], 1), [])], genes)
    found = enrich(result, {"set": ["ENSG1", "g0", "G1"]}, min_size=1)
    (row,) = found.table.itertuples()
    assert (row.overlap, row.bicluster_genes, row.set_genes, row.background) == (3, 3, 3, 21)
    assert "4 of 22 measured gene ids" in found.summary()


def test_an_exact_name_beats_one_that_differs_in_case():
    sets = GeneSets.from_dict({"fly": ["Dl", "dl", "wg"]})
    assert sets.match(["dl", "Dl", "DL", "WG"]).tolist() == [1, 0, -1, 2]


def test_no_biclusters_give_an_empty_table():
    result, _, sets = random_case(0)
    found = enrich(result_of([], result.genes), sets)
    assert found.table.empty
    assert found.summary().startswith("0 of 0 biclusters")


@pytest.mark.parametrize(
    ("sets", "options", "message"),
    [
        ({"a": ["TP53", "MYC"]}, {}, r"TP53, MYC.*g0, g1.*same organism"),
        ({"a": ["g1", "g2"]}, {}, "no set holds 5 to 500 measured genes"),
        ({"a": "g1"}, {}, "list of gene ids"),
        ("sets.gmt", {}, "read_gene_sets"),
        ({"a": ["g1"]}, {"max_q": 5}, "false discovery rate"),
    ],
)
def test_unusable_input_is_explained(sets, options, message):
    with pytest.raises(InputError, match=message):
        enrich(random_case(0)[0], sets, **options)
