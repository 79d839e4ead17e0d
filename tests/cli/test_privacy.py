"""`delete-author` and `configure`."""


def test_a_person_is_erased_from_a_profile_or_from_a_namespace_that_is_named(cli):
    for profile in ("acme/a", "acme/b"):
        remembered = cli(
            "remember", profile, "Tag first.", "--author-id", "U7", "--metadata", '{"n": 1}', "--json"
        )
        assert remembered.json["sources"][0]["metadata"] == {"n": 1}
    assert cli("delete-author", "--author-id", "U7").code == 2
    assert cli("delete-author", "acme/a", "--author-id", "U7", "--json").json == {"count": 1}
    assert cli("delete-author", "--namespace", "acme", "--author-id", "U7", "--json").json == {"count": 1}


def test_retention_is_set_shown_and_taken_away(cli):
    assert "90 days" in cli("configure", "--namespace", "acme", "--retention-days", "90").out
    assert cli("configure", "acme/a", "--json").json == {"retentionDays": 90, "instructions": None}
    assert "Keep [b]plans" in cli("configure", "acme/a", "--instructions", "Keep [b]plans.").out
    assert "--retention-days" in cli("configure", "acme/a", "--retention-days", "soon").err
    assert "for ever" in cli("configure", "--namespace", "acme", "--retention-days", "default").out
