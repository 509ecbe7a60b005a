"""The command that follows a roster reports the changes as the page does."""

from tests.support.made_up import portrait
from tests.support.running import facesim


def test_a_plan_says_who_is_erased_and_lists_them_first(recognizer, folder, tmp_path):
    for seed, name in enumerate(("Ada", "Bob", "Cyd")):
        recognizer.enroll(name, portrait(seed), external_id=str(1001 + seed))
    (tmp_path / "roster.csv").write_text("badge,name,photo\n1001,Ada,ada.jpg\n1002,Robert,\n")
    command = ("gallery", "sync", tmp_path / "roster.csv", "--leavers", "remove", "--dry-run", "--gallery", folder)
    plan = facesim(*command)
    assert [line.split(".")[0] for line in plan.out.splitlines()] == [
        "erased: Cyd (ID 1003)",
        "updated: Robert (ID 1002)",
        "unchanged: Ada (ID 1001)",
    ]
    assert "1 erased, 1 updated, 1 unchanged" in plan.err
    records = [(record["change"], record["erased"]) for record in facesim(*command, "--json").lines]
    assert records == [("unchanged", False), ("updated", False), ("left", True)]
