"""The store against a plain model of it, on SQLite and on PostgreSQL."""

import io
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from facesim import ConflictError, Recognizer
from facesim.gallery.search import memory_index
from tests.support.made_up import portrait, search, units

names, seeds = st.sampled_from(["Ada", "Zoë", "李", "%_'; --", "../x", "Bo"]), st.integers(1, 8)


class Store(RuleBasedStateMachine):
    def __init__(self, place):
        super().__init__()
        self.recognizer, self.watcher = Recognizer(place), Recognizer(place)
        self.gallery = self.recognizer.gallery
        self.photos, self.expired = {}, set()

    def teardown(self):
        self.recognizer.close()
        self.watcher.close()

    def somebody(self, data):
        return data.draw(st.sampled_from(sorted(self.photos)))

    def forget(self, name):
        self.expired.discard(name)
        return self.photos.pop(name)

    @rule(name=names, seed=seeds)
    def enroll(self, name, seed):
        typed = f" {name.upper()} " if name in self.photos else name
        status = "already_enrolled" if seed in self.photos.get(name, ()) else "enrolled"
        assert self.recognizer.enroll(typed, portrait(seed), force=True).status == status
        self.photos.setdefault(name, set()).add(seed)

    @precondition(lambda self: self.photos)
    @rule(data=st.data(), new=names)
    def rename(self, data, new):
        if (old := self.somebody(data)) != new and new in self.photos:
            with pytest.raises(ConflictError):
                self.gallery.edit(old, name=new)
            return
        self.gallery.edit(old, name=new)
        was_expired = old in self.expired
        self.photos[new] = self.forget(old)
        self.expired |= {new} if was_expired else set()

    @precondition(lambda self: self.photos)
    @rule(data=st.data(), expired=st.booleans())
    def expire_or_renew(self, data, expired):
        self.gallery.edit(name := self.somebody(data), expiry=date.today() - timedelta(2) if expired else None)
        (self.expired.add if expired else self.expired.discard)(name)

    @precondition(lambda self: self.photos)
    @rule(data=st.data())
    def remove(self, data):
        self.gallery.remove(name := self.somebody(data))
        self.forget(name)

    @precondition(lambda self: any(self.photos.values()))
    @rule(data=st.data())
    def remove_a_photo(self, data):
        name = data.draw(st.sampled_from(sorted(name for name, own in self.photos.items() if own)))
        first = self.gallery.photos(name)[0]
        self.gallery.remove_photos(name, first.id)
        self.photos[name].remove(int(first.content_hash, 16))

    @precondition(lambda self: len(self.photos) > 1)
    @rule(data=st.data())
    def merge(self, data):
        source, target = data.draw(st.permutations(sorted(self.photos)))[:2]
        self.gallery.merge(source, target)
        if source not in self.expired:
            self.expired.discard(target)
        self.photos[target] |= self.forget(source)

    @precondition(lambda self: self.photos)
    @rule(data=st.data())
    def export_remove_and_import(self, data):
        self.gallery.export_file(archive := io.BytesIO())
        self.gallery.remove(name := self.somebody(data))
        assert self.gallery.import_file(archive, on_conflict="merge").people == 0
        assert self.gallery.import_file(archive, people=[name]).people == 1
        # A photo that somebody else has does not come back under a second name.
        self.photos[name] -= {seed for other, seeds in self.photos.items() if other != name for seed in seeds}

    @rule()
    def reopen_and_check(self):
        self.recognizer.close()
        self.gallery = self.recognizer.gallery
        assert self.gallery.check() == []

    @invariant()
    def holds_what_the_model_does(self):
        held = {person.name: (person.photos, person.expired) for person in self.gallery.people()}
        assert held == {name: (len(own), name in self.expired) for name, own in self.photos.items()}

    @invariant()
    def another_process_scores_as_the_model_does(self):
        query = units(1, 3)[0]
        totals = {name: sum(units(1, seed)[0] for seed in own) for name, own in self.photos.items() if own}
        scores = {name: total @ query / np.linalg.norm(total) for name, total in totals.items()}
        expected = {name: score for name, score in scores.items() if name not in self.expired}
        assert {one.name: one.score for one in search(self.watcher, query, 9)} == pytest.approx(expected, abs=1e-5)
        assert self.watcher.threshold().people == len(expected)


@pytest.mark.parametrize("compact_from", [memory_index.COMPACT_FROM, 3])
@pytest.mark.slow
def test_the_store_follows_its_model(new_place, monkeypatch, compact_from):
    monkeypatch.setattr(memory_index, "COMPACT_FROM", compact_from)
    run_state_machine_as_test(lambda: Store(new_place()), settings=settings(max_examples=15, stateful_step_count=30))
