import numpy as np
import pytest

from tocsin.core.dialects import REGION_OF
from tocsin.core.errors import InputError
from tocsin.models import dialect
from tocsin.models.bundle import SHIPPED, verify
from tocsin.trainer.dialect.examples import Examples
from tocsin.trainer.dialect.reference import Reference
from tocsin.trainer.dialect.renew import renew


def accuracy(model, examples):
    return np.mean([guess.country for guess in model.guess(examples.texts.tolist())] == examples.labels)


def test_a_clear_dialect_is_shown_with_a_province_in_its_country(served, posts):
    examples = posts.examples(5, seed=1)
    guesses = served[1].guess(examples.texts.tolist())
    assert [(g.country, g.show, g.standard) for g in guesses] == [
        (c, "country", False) for c in examples.labels
    ]
    assert all(g.province[:2].upper() == g.country and g.region == REGION_OF[g.country] for g in guesses)
    assert np.mean([guess.province for guess in guesses] == examples.provinces) > 0.6


def test_standard_arabic_and_an_unclear_text_get_a_guess_but_show_nothing(served, posts):
    *standard, unclear = served[1].guess([*posts.texts("msa", 5, seed=1), "http://example.org"])
    assert all(guess.standard and guess.show is None and guess.province for guess in standard)
    assert unclear.show is None and unclear.confidence < 0.8


def test_any_text_gets_the_same_answer_in_any_batch(served):
    texts = ["", "\0\ud800", "عايز " * 20_000, "هسه ماكو خبز", "😭"]
    assert served[1].guess(texts) == [served[1].guess([text])[0] for text in texts]
    assert served[1].guess([]) == []


def test_labels_that_mean_nothing_give_no_confidence(trained, posts, member):
    texts = posts.examples(100).texts.tolist()
    noise = Examples.of(texts, np.random.default_rng(0).choice(["EG", "IQ", "LY"], len(texts)), "invented")
    _, model = trained({"country": {"members": [member("naive-bayes")]}}, noise)
    assert {(guess.show, guess.province) for guess in model.guess(texts)} == {(None, "")}


@pytest.mark.parametrize("vote", ["hard", "hard-majority", "soft", "manual", "bayesian", "stacked"])
def test_every_vote_serves_every_kind_of_ngram_member(trained, posts, member, vote):
    members = [
        member("nb-svm", mix="rare"),
        member("logistic", cost=1, mix="plain", weight=2),
        member("boosting", refit=False, normaliser="paper"),
        member("naive-bayes", self_train=True),
    ]
    part, model = trained({"country": {"members": members, "vote": vote}})
    assert len(model.spec.country.members) == 6
    assert accuracy(model, posts.examples(10, seed=1)) > 0.95
    assert {path.suffix for path in part.rglob("*") if path.is_file()} == {".json", ".safetensors"}


@pytest.mark.parametrize("rank", [0, 8])
def test_an_encoder_learns_whole_or_through_an_adapter(trained, posts, member, bert, rank):
    tuning = {"rank": rank, "epochs": 12, "rate": 1e-2}
    _, model = trained(
        {"country": {"members": [member("encoder", encoder={"name": bert}, tuning=tuning, refit=False)]}}
    )
    assert accuracy(model, posts.examples(10, seed=1)) > 0.8


def test_too_few_texts_are_refused_with_their_counts(trained, posts, member):
    examples = posts.examples() + Examples.of(["زول سمح"], ["SD"], "invented")
    with pytest.raises(InputError, match="1 of Sudan"):
        trained({"country": {"members": [member("svm")]}}, examples)


def test_corrections_teach_new_words_and_nothing_is_forgotten(served, posts, encoders, tmp_path):
    part, model = served
    taught = [(f"قنطرة مسكرة {word}", "LY") for word in ("يوم", "امس", "غدا", "هنا", "فجر", "عصر")]
    corrections = [*taught, *[taught[0]] * 1000, ("زول سمح", "SD")]
    renewal = renew(part, model, corrections, posts.examples(20, seed=3).texts.tolist(), tmp_path / "first")
    verify(tmp_path / "first")
    first = dialect.load(tmp_path / "first", encoders)
    assert renewal.corrections == 6
    assert model.guess(["قنطرة مسكرة"])[0].country != "LY" == first.guess(["قنطرة مسكرة"])[0].country
    reference = Reference.read(part, "gate")
    assert (reference.guesses(first.update) == reference.truth).mean() > 0.95

    renew(tmp_path / "first", first, [], [], tmp_path / "second")
    assert dialect.load(tmp_path / "second", encoders).guess(["قنطرة مسكرة"])[0].country == "LY"


def test_the_reference_set_keeps_no_rare_word(trained, posts, member):
    examples = posts.examples()
    names = [f"{text} {chr(0x4E00 + at)}" for at, text in enumerate(examples.texts)]
    part, _ = trained(
        {"country": {"members": [member("svm")]}}, Examples.of(names, examples.labels, "invented")
    )
    assert (
        20
        < len(set(Reference.read(part, "gate").words.columns))
        <= len(set(" ".join(examples.texts).split()))
    )


def test_the_shipped_model_knows_plain_dialect_and_shows_none_for_standard_arabic(encoders):
    model = dialect.load(SHIPPED / "dialect", encoders)
    pleas = {
        "nile": "احنا مش عارفين نخرج دلوقتي ومحدش جالنا خالص وعايزين حد ييجي",
        "iraq": "هسه ماكو مي ولا اكل والجهال كلش تعبانين شلون نطلع",
        "maghreb": "ما عندنا والو دابا والدراري فيهم الجوع بزاف عافاكم واش كاين شي حد",
    }
    assert [(g.region, bool(g.show)) for g in model.guess(list(pleas.values()))] == [(r, True) for r in pleas]
    standard = [
        "نحن محاصرون في الطابق الثاني في بغداد ولم تصل إلينا فرق الإنقاذ حتى الآن",
        "أعلنت وزارة الصحة في الجزائر ارتفاع عدد ضحايا الفيضانات",
        "نناشد السلطات في ليبيا إرسال المياه إلى سكان طرابلس وبنغازي",
    ]
    assert [(guess.standard, guess.show) for guess in model.guess(standard)] == [(True, None)] * 3
    assert sum(path.stat().st_size for path in (SHIPPED / "dialect").rglob("*")) < 16e6
