"""The dialogs that take photos from a person: remove, move and merge. The audit and a person's page share them."""

from functools import partial

import streamlit as st

from facesim.errors import NotFoundError
from facesim.gallery.sample import Sample
from facesim.person import Person
from facesim.ui import backend, dialogs, widgets
from facesim.words import counted

_GONE = "Somebody else has just removed or moved that photo."


def remove_button(owner: Person, photo: Sample, key: str) -> None:
    if widgets.danger_button("Remove", f"{key}.remove.{photo.id}", icon=None, width=112):
        dialogs.show("Remove this photo", partial(_remove, owner, photo))


def confirm_move(owner: Person, photo: Sample, target: Person) -> None:
    widgets.crop(photo.crop)
    st.text(f"This moves the photo from {owner.label} to {target.label}.")
    if dialogs.confirmed("Move the photo"):
        if photo.id not in (stored.id for stored in backend.gallery().photos(owner.id)):
            dialogs.finish(_GONE, as_asked=False)
        backend.gallery().move_photo(photo.id, target.id)
        dialogs.finish(f"Moved the photo. {_photo_count_message(target.id)}")


def confirm_merge(going: Person, staying: Person, *, then_open: bool = False) -> None:
    try:
        merge = backend.gallery().preview_merge(going.id, staying.id)
    except NotFoundError:
        dialogs.finish("Nothing was merged: one of the two has just been deleted or merged.", as_asked=False)
    st.text(
        f"This moves the photos and visits of {going.label} to {staying.label}, and deletes the first entry. "
        "This cannot be undone."
    )
    lines = merge.summary()
    if merge.faces_differ:
        st.warning(lines.pop(0), icon=":material/warning:")
    for line in lines:
        st.text(line)
    if dialogs.confirmed("Merge for good", destroys=True):
        merged = backend.gallery().merge(going.id, staying.id)
        if then_open:
            st.query_params["id"] = str(merged.id)
        dialogs.finish(f"Merged into {merged.name}, who has {counted(merged.photos, 'photo')} now.")


def _remove(owner: Person, photo: Sample) -> None:
    widgets.crop(photo.crop)
    photos = backend.gallery().photos(owner.id)
    learned_later = [other for other in photos if other.origin == "learned" and other.id > photo.id]
    consequence = ""
    if learned_later and photo.origin != "learned":
        consequence = f" It also erases {counted(len(learned_later), 'photo')} that facesim learned by matching it."
    elif owner.photos == 1:
        consequence = (
            " It is their only photo. They remain a member, but no camera will recognise them until you add another."
        )
    st.text(f"This erases the photo of {owner.label}.{consequence} This cannot be undone.")
    if dialogs.confirmed("Remove for good", destroys=True):
        try:
            backend.gallery().remove_photos(owner.id, photo.id)
        except NotFoundError:
            dialogs.finish(_GONE, as_asked=False)
        dialogs.finish(f"Removed the photo. {_photo_count_message(owner.id)}")


def _photo_count_message(person_id: int) -> str:
    person = backend.gallery().person(person_id)
    return f"{person.name} has {counted(person.photos, 'photo')} now."
