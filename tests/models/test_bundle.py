import json
import shutil

import pytest

from tocsin.core.errors import ModelError
from tocsin.models.bundle import SHIPPED, open_bundle, seal


@pytest.fixture
def bundle(tmp_path):
    shutil.copytree(SHIPPED / "urgency", tmp_path / "bundle" / "urgency")
    return tmp_path / "bundle"


def test_a_bundle_of_one_part_takes_the_other_from_the_shipped_model(bundle):
    opened = open_bundle(bundle)
    assert opened.parts == {"urgency": bundle / "urgency", "dialect": SHIPPED / "dialect"}
    assert opened.version == open_bundle().version


def test_new_heads_change_the_version_but_not_the_feature_space(bundle):
    with (bundle / "urgency" / "urgency.json").open("a") as file:
        file.write(" ")
    seal(bundle / "urgency")
    assert open_bundle(bundle).version != open_bundle().version
    assert open_bundle(bundle).feature_space == open_bundle().feature_space


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-1])]
)
def test_a_damaged_bundle_is_refused_by_the_name_of_its_file(bundle, damage):
    damage(bundle / "urgency" / "heads.safetensors")
    with pytest.raises(ModelError, match=r"damaged: heads\.safetensors"):
        open_bundle(bundle)


def test_a_later_format_asks_for_an_upgrade(bundle):
    (bundle / "urgency" / "manifest.json").write_text(json.dumps({"format": 99, "files": {}}))
    with pytest.raises(ModelError, match="upgrade"):
        open_bundle(bundle)


def test_a_folder_that_is_no_bundle_does_not_quietly_serve_the_shipped_model(tmp_path):
    with pytest.raises(ModelError, match="not a model bundle"):
        open_bundle(tmp_path)
