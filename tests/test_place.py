"""The choices that follow the user from page to page."""

import streamlit as st

from pages.widgets import place


def test_a_box_moves_the_user_only_if_its_value_changed(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    box = {}
    place.choose("Run", "run", {"a": "A", "b": "B", "c": "C"}, lambda *_, **kw: box.update(kw))
    place.go(run="b")  # a training has ended
    box["on_change"]()
    assert place.get("run") == "b"
    st.session_state[box["key"]] = "c"
    box["on_change"]()
    assert place.get("run") == "c"
