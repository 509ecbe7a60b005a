"""What the library reference shows. Adding a name here promises it to users, so add it to tests/released too."""

from typing import NamedTuple


class Public(NamedTuple):
    """A class, a module or a function of the library."""

    path: str
    """Its path under `facesim`."""
    members: str = ""
    """The methods and attributes that users may rely on, in the order in which they are shown."""
    variable: str = ""
    """What the examples call an instance. With one, each method gets a section. Without, it gets a table row."""
    constructed: bool = False
    """Whether users call the class themselves."""
    see: str = ""
    """A sentence that links to more."""

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


CHAPTERS = {
    "Recognition": [
        Public(
            "Recognizer",
            "gallery cameras desk keys models receivers pack config "
            "identify identify_many identify_portraits why_no_face verify verify_document verify_person "
            "enroll enroll_many plan_sync cluster "
            "embed embed_many portrait portrait_many all_portraits all_portraits_many portraits_at best_portraits "
            "live watch guided_capture threshold error_rates policy calibrate compare_pack "
            "from_config acting_for with_a_gallery_in_memory check_health outcome_counts close",
            "recognizer",
            constructed=True,
        ),
        Public("Config", "resolve", "config"),
        Public("recognition.models.Models", "dimension lacking load load_liveness", "models"),
    ],
    "Inputs": [
        Public("Rgb", "array", constructed=True),
        Public("WithBoxes", "photo boxes", constructed=True),
        Public("AlignedCrop", "photo", constructed=True),
        Public("ExternalId", "value", constructed=True),
        Public("Caller", "name role camera", constructed=True),
        Public(
            "Member",
            "external_id fields photos problem missing_photos warnings has_left leaves_on is_whole agreed",
            constructed=True,
        ),
    ],
    "Results": [
        Public(
            "Face",
            "box name id external_id outcome person label score threshold score_fmr candidates reason advice warnings "
            "liveness_checked live liveness_score crop track page as_json",
            see="[Results](results.md) explains the outcomes and the reasons.",
        ),
        Public("Candidate", "name id external_id score"),
        Public("person.Identity", "name id external_id"),
        Public("Identification", "path status faces reason as_json"),
        Public(
            "Verification",
            "match uncertain score threshold score_fmr distance reason advice warnings same_picture "
            "liveness_checked live photos portraits face_counts as_json",
        ),
        Public("PhotoReport", "box faces quality problem live liveness_score reason advice other_boxes"),
        Public("Reason", see="[Results](results.md) lists them."),
        Public("Enrollment", "path name id status reason error surplus warnings as_json"),
        Public(
            "Portrait",
            "box landmarks detection_score quality problem obscured crop vector norm live faces stands_out "
            "path page content_hash embedder",
        ),
        Public("recognition.clusters.ClusteredFaces", "clusters unusable"),
        Public("ClusteredFace", "path box cluster name id external_id quality page"),
        Public("to_json"),
        Public("to_frame"),
    ],
    "People and settings": [
        Public(
            "library.gallery.Gallery",
            "place settings revision people_revision erasure_pending last_backup "
            "people count person person_with people_among leavers_among groups "
            "photos photo all_photos crops first_crop_hash template reference advice "
            "add edit edit_many merge preview_merge move_photo "
            "remove remove_expired remove_photos withdraw remove_learned count_learned tidy "
            "visits visit visits_of count_visits count_visits_lost attendance track_record "
            "check_in correct_visit remove_visit may_remove_visit history count_history keys_in_history marks "
            "configure apply reword_kiosk "
            "audit dismiss restore check pack plan_switch use_pack improvable improve blank_bystanders prepare_search "
            "export_file back_up left_out_unless_encrypted import_file",
            "gallery",
        ),
        Public("Person", "id name external_id note consent expiry expired photos groups withdrawn declined as_json"),
        Public(
            "settings.Settings",
            "fmr threshold calibration liveness liveness_everywhere log log_days history_days learn open "
            "kiosk_messages",
        ),
        Public("recognition.syncing.SyncPlan", "changes apply", "plan"),
        Public(
            "recognition.roster.Change",
            "external_id name change reason warnings gains without_photo needs_consent erased",
        ),
    ],
    "Video": [
        Public(
            "video.session.LiveSession", "threshold trouble process subscribe set_rule set_liveness close", "session"
        ),
        Public("video.watching.Watch", "trouble notice stop", "watch"),
        Public("Event", "type outcome name id external_id person score warnings camera time since stay"),
        Public("video.guided_capture.GuidedCapture", "process", "guide"),
        Public("video.guided_capture.Guidance", "prompt take"),
    ],
    "Thresholds and error rates": [
        Public("Threshold", "cosine fmr people basis extrapolated only_among"),
        Public("recognition.strictness.ErrorRates", "threshold missed members measured_on"),
        Public(
            "evaluation.calibration.Calibration",
            "people photos same different curve measures notes "
            "strangers_named enrolled_missed at_strangers rates_by_group",
            "calibration",
        ),
        Public("evaluation.rates.Rate", "value low high"),
        Public(
            "recognition.pack_comparison.PackComparison",
            "verdict present other members people photos stranger_rate members_better members_worse",
        ),
    ],
    "Front desk": [
        Public("frontdesk.camera_registry.Cameras", "add edit allow remove get all test certificate", "cameras"),
        Public("library.desk.Desk", "arrivals sightings confirm keep_photo dismiss", "desk"),
        Public("frontdesk.attendance.Attendance", "rows totals notes"),
        Public("access.keys.Keys", "add revoke get all", "keys"),
        Public(
            "frontdesk.delivery.dispatcher.Receivers",
            "addresses status send_test",
            "receivers",
            see="[Events](events.md) describes what they receive.",
        ),
    ],
    "Comparing embeddings": [
        Public(
            "matching.measures",
            "cosine euclidean dot tempered_dot",
            "measures",
            see="Import it from `facesim.matching`. See also the [formulas](#formulas).",
        ),
        Public(
            "matching.diversity",
            "cosine_loss log_cosine_loss l2_loss variance_loss kl_loss",
            "diversity",
            see="Import it from `facesim.matching`. See also the [formulas](#formulas).",
        ),
    ],
}
