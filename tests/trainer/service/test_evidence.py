from shorthand import drain
from small_world import CALM, PLEAS, sentences

from tocsin.core.post import Deletion
from tocsin.models import load
from tocsin.storage import traffic
from tocsin.storage.desk.regroup import merge
from tocsin.trainer.service.evidence import read_corrections
from tocsin.trainer.service.run import ANSWERS


def pks(labels):
    return {label.post_pk for label in labels}


def test_a_correction_keeps_its_side_and_an_incident_is_never_on_both(site):
    site.correct(sentences(30, PLEAS, 1), level=3)
    first = read_corrections(site.store)
    assert 4 < len(first.aside) < 16

    held, taught = first.aside[0], first.taught[0]
    merge(site.desk, held.incident, "ana", into=taught.incident)
    (copy,) = site.correct([f"RT @ana: {first.aside[1].text.upper()} 123"], level=2)
    site.correct(sentences(10, CALM, 1), level=0)
    second = read_corrections(site.store)

    assert pks(second.taught) >= pks(first.taught) and not pks(second.taught) & pks(first.aside)
    assert pks(first.aside) - pks(second.aside) == {held.post_pk} and copy in pks(second.aside)


def test_repeats_count_once_and_the_latest_correction_speaks_for_them(site):
    (text,) = sentences(1, PLEAS, 2)
    site.correct([f"{text} {n} https://example.org/{n}" for n in range(25)], level=0)
    site.correct([text], level=3)
    found = read_corrections(site.store).about(ANSWERS["urgency"])
    assert [label.level for label in (*found.taught, *found.aside)] == [3]


def test_deleted_and_corrected_posts_are_not_in_the_traffic_that_is_learnt_from(site, monkeypatch):
    monkeypatch.setattr(traffic, "PAGE", 3)
    texts, model = sentences(12, PLEAS, 3), load()
    corrected, plain = site.correct(texts[:2], level=3), site.post([*texts[2:], f"RT @ana: {texts[1]}"])
    gone = [Deletion(source="x", id=row.id) for row in site.rows() if row.pk in (corrected[0], plain[0])]
    drain(site.database, site.settings, model, gone)

    found = read_corrections(site.store)

    def others(space, most):
        return [post.pk for post in found.others(traffic.with_features(site.database, space), most)]

    assert pks([*found.taught, *found.aside]) == {corrected[1]}
    assert others(model.feature_space, 100) == plain[-2:0:-1] and len(others(model.feature_space, 4)) == 4
    assert others("another encoder", 100) == []
