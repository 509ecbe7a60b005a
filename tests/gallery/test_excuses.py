"""An excuse for a day on which the person also came."""

from datetime import UTC, date, datetime, time, timedelta

from facesim.frontdesk.attendance_tables import sign_of, status_of
from tests.support.past import Past
from tests.support.running import facesim

DAY = date.today() - timedelta(3)
MORNING = datetime.combine(DAY, time(9), UTC)


def test_the_confirmation_and_the_sheet_both_show_the_visit_and_the_excuse(recognizer, folder):
    past = Past(recognizer, MORNING - timedelta(9))
    past.seen(past.joined("Ada"), MORNING, MORNING + timedelta(hours=2))

    def excuse(day):
        words = ["--excused", "--at", day, "--reason", "Ill", "--timezone", "UTC", "--gallery", folder]
        return facesim("checkin", "Ada", *words).err

    assert f"Ada has a visit on {DAY}" in excuse(DAY)
    assert "has a visit" not in excuse(DAY + timedelta(1))
    [row] = past.gallery.attendance(DAY, DAY, zone="UTC").rows
    assert (row.status, status_of(row), sign_of(row)) == ("present", "Came, also excused", "2.0E")
    assert row.note == "Excused (command line or library): Ill"
