"""What the releases up to commit eb6e185 promised to programs. A release adds to these lists; nothing leaves them."""

_MODELS = "--models --pack --precision --device"
_RULE = "--fmr --threshold"
_TABLE = "--root --sheet --encoding --name-column --id-column --photo-column"
_FIELDS = "--external-id --note --consent --expiry --group"
_PEOPLE_TABLE = f"{_TABLE} --date-order --expiry-column --consent-column --note-column --groups-column"
_RUNNING = f"--gallery {_MODELS} --workers --json --yes -y"

# Every command also takes --verbose.
OPTIONS = {
    "app": f"--host --port {_RULE} --gallery {_MODELS} --workers --yes -y",
    "enroll": f"--from --force --keep --namesake --by-external-id {_FIELDS} {_PEOPLE_TABLE} {_RUNNING} "
    "--active-status --left-status --status-column --leaving-column",
    "identify": f"--top --annotate --out --liveness {_RULE} {_RUNNING}",
    "verify": f"--person --by-external-id --liveness {_RULE} {_RUNNING}",
    "batch": "--out --doubtful --report --no-faces --group-by --resume --max-pairs --seed --a-column --b-column "
    f"--label-column {_TABLE} {_RULE} {_RUNNING} --previous --job",
    "embed": f"--out --all-faces --box --aligned {_RUNNING}",
    "calibrate": f"--apply {_RULE} {_RUNNING} "
    "--group-by --compare --report --root --sheet --encoding --name-column --id-column --photo-column",
    "watch": f"--out --annotate --liveness {_RULE} {_RUNNING} --aspect --trust-certificate",
    "log": "--since --until --remove --out --gallery --json --yes -y",
    "attendance": "--since --until --group --timezone --out --gallery --json "
    "--day-starts --person --summary --by-external-id",
    "history": "--since --until --person-id --gallery --json --person --key --by-external-id",
    "camera add": "--allow --gallery --liveness --no-liveness --aspect --models",
    "camera allow": "--gallery --models",
    "camera list": "--gallery --json --models",
    "camera remove": "--gallery --yes -y",
    "keys add": "--role --camera --gallery --json",
    "keys list": "--gallery --json",
    "keys revoke": "--gallery --yes -y",
    "gallery list": "--search --group --expired --offset --limit --gallery --json --only",
    "gallery show": "--by-external-id --gallery --json",
    "gallery rename": "--by-external-id --namesake --gallery",
    "gallery edit": f"{_FIELDS} --no-expiry --by-external-id --gallery",
    "gallery merge": "--by-external-id --gallery --yes -y",
    "gallery remove": "--photo --expired --by-external-id --gallery --yes -y --learned",
    "gallery sync": f"--dry-run --leavers --allow-mass-leave --force {_PEOPLE_TABLE} {_RUNNING} "
    "--active-status --left-status --status-column --leaving-column",
    "gallery audit": "--dismiss --dismissed --restore --gallery --models --json",
    "gallery check": "--repair --gallery --models --json",
    "gallery settings": f"{_RULE} --reset --liveness --no-liveness --log --no-log --log-days --history-days "
    "--gallery --models --json "
    "--liveness-everywhere --no-liveness-everywhere --learn --no-learn --open --kiosk-message",
    "gallery export": "--person --by-external-id --gallery --encrypt",
    "gallery import": "--on-conflict --gallery --pack --models --json --yes -y",
    "models list": "--models --json",
    "models fetch": "--pack --models --yes -y",
    "models use": "--gallery --models --precision --device --workers --yes -y",
    "checkin": "--at --until --excused --reason --correct --timezone --by-external-id --json --gallery",
    "camera edit": "--liveness --no-liveness --trust-certificate --source --direction --name --aspect "
    "--ignore --yes -y --gallery --models",
    "gallery withdraw": "--by-external-id --yes -y --gallery",
    "gallery improve": "--json --gallery --models --precision --device --workers",
    "models fit": "--background --yes -y --models --precision --device --workers",
}


# A key with a dot is inside an object, or inside the first item of a list.
def _inside(outer, keys):
    return " ".join(f"{outer}.{key}" for key in keys.split())


_CANDIDATES = _inside("candidates", "name id external_id score")
FACES = _inside("faces", f"box name id external_id score threshold outcome person warnings {_CANDIDATES}")
_PERSON = "id name external_id note consent expiry photos expired groups withdrawn"
_SAMPLES = _inside("samples", "id source quality added")
_ENROLLMENT = "path name status reason id surplus warnings"
_VERIFICATION = "match score threshold distance face_counts warnings"
_PORTRAIT = "box landmarks detection_score quality problem vector"
_VISIT = "name id external_id time score camera last_seen visit_id by key reason excused"
_ATTENDANCE = "date name id external_id status first_in last_out note by hours incomplete refused"
_EVENT = "type outcome name id external_id person score camera warnings"
WEBHOOK = f"event_id time {_EVENT}"
MQTT = {"facesim/lab/event": f"event_type {WEBHOOK}", "homeassistant/event/facesim/lab/config": "state_topic"}

JSON_KEYS = {
    "enroll Ada ada.jpg": _ENROLLMENT,
    "identify ada2.jpg": f"path status reason {FACES}",
    "verify ada.jpg ada2.jpg": f"{_VERIFICATION} uncertain same_picture",
    "batch pairs.csv": "pairs scored matches threshold review warned accuracy accuracy_of_all fmr fnmr eer auc "
    "uncertain marked notes",
    "embed ada.jpg --out vectors.npz": "photos embedded out",
    "embed ada.jpg --all-faces": f"path page {_PORTRAIT}",
    "calibrate": "people photos measures notes threshold applied promise points.rule points.threshold points.missed "
    "points.strangers_named.value points.strangers_named.low points.strangers_named.high",
    "watch door.mp4": f"seconds {_EVENT}",
    "log": _VISIT,
    "attendance": _ATTENDANCE,
    "history": "time key action id name detail what",
    "camera list": "name source allowed state trouble frame_rate liveness notice direction",
    "keys add Reception --role desk": "name role camera created key",
    "keys list": "name role camera created",
    "gallery list": _PERSON,
    "gallery show Ada": f"{_PERSON} {_SAMPLES}",
    "gallery sync roster.csv --dry-run": "external_id name change reason warnings gains without_photo",
    "gallery audit": "kind names ids score photo_id",
    "gallery check": "ok problems",
    "gallery settings": "fmr threshold calibration liveness log log_days history_days pack calibrated "
    + _inside("in_force", "cosine fmr people basis extrapolated"),
    "gallery import backup.zip --on-conflict skip": "people photos conflicts",
    "models list": "name status calibrated licence",
    "attendance --summary": "name id external_id hours present absent excused not_known incomplete",
    "gallery improve": "improved",
}

# In this order, and before any that are added.
COLUMNS = {
    "batch pairs.csv": "a b score match status review label threshold_used",
    "log": "time name external_id score camera last_seen by key reason excused",
    "attendance": "date name external_id status first_in last_out time_zone note",
    "watch door.mp4": "camera name external_id outcome person arrived left score warnings",
}
ARRAYS = {"": "paths vectors", "--all-faces": "paths vectors boxes landmarks detection_scores qualities"}

# What each route takes, and what it answers with.
ROUTES = {
    "POST /api/v1/identify": ("photo top liveness fmr threshold camera boxes aligned", f"path status {FACES}"),
    "POST /api/v1/embed": ("photo boxes aligned", _inside("faces", _PORTRAIT)),
    "POST /api/v1/verify": ("a b photo person person_id external_id liveness fmr threshold", _VERIFICATION),
    "POST /api/v1/enroll": ("name photo force namesake external_id note consent expiry groups", _ENROLLMENT),
    "GET /api/v1/log": ("since until offset limit", f"total {_inside('visits', _VISIT)}"),
    "GET /api/v1/attendance": ("since until group timezone format person_id day_starts", _inside("rows", _ATTENDANCE)),
    "PATCH /api/v1/log/{visit_id}": ("visit_id person person_id external_id at until reason timezone", _VISIT),
    "POST /api/v1/checkin": ("person person_id external_id at until excused reason timezone", _VISIT),
    "DELETE /api/v1/log/{visit_id}": ("visit_id", "id"),
    "GET /api/v1/people": ("search group only external_id offset limit", "people.id people.name total offset limit"),
    "GET /api/v1/people/{id}": ("id", f"{_PERSON} {_SAMPLES} track_record"),
    "PATCH /api/v1/people/{id}": ("id name external_id note consent expiry groups namesake", _PERSON),
    "DELETE /api/v1/people/{id}/photos/{photo_id}": ("id photo_id", "id erasure_pending"),
    "POST /api/v1/people/{id}/withdraw": ("id", "id erasure_pending"),
    "DELETE /api/v1/people/{id}": ("id", "id erasure_pending"),
    "GET /api/v1/health": ("", "status"),
}
# In the order of one client's calls, under /api/v1.
_BOX = _inside("box", "probability x_min y_min x_max y_max")
COMPREFACE = {
    "POST /recognition/subjects": "subject",
    "POST /recognition/faces?subject=Cyd": "image_id subject",
    "GET /recognition/faces": "faces.image_id faces.subject",
    "GET /recognition/subjects": "subjects",
    "POST /recognition/recognize": _inside("result", f"{_BOX} subjects.subject subjects.similarity outcome warnings"),
    "POST /detection/detect": _inside("result", _BOX),
    "POST /verification/verify": "result.source_image_face.box result.face_matches.similarity",
    "POST /recognition/faces/{image_id}/verify": "result.box result.similarity",
    "PUT /recognition/subjects/Cyd": "updated",
    "DELETE /recognition/faces/{image_id}": "image_id subject",
    "DELETE /recognition/faces?subject=Ada": "deleted",
    "DELETE /recognition/subjects/Bob": "subject",
}
PATHS = "/ /kiosk /sign-in /metrics /api/v1/docs /api/v1/openapi.json"
PAGES = "identify enroll verify batch gallery person calibrate cameras attendance log keys history desk"
METRICS = (
    "requests_total request_seconds requests_waiting outcomes_total cameras events_waiting events_dropped gallery_up"
)

# Each error with its base and its code.
ERRORS = {
    "FacesimError": ("Exception", "error"),
    "InvalidInputError": ("ValueError", "invalid_input"),
    "PhotoError": ("FacesimError", "error"),
    "UnreadablePhotoError": ("PhotoError", "unreadable"),
    "NoFaceError": ("PhotoError", "no_face"),
    "PoorPhotoError": ("PhotoError", "rejected"),
    "ModelError": ("FacesimError", "model_unavailable"),
    "GalleryError": ("FacesimError", "gallery_unavailable"),
    "WrongEmbedderError": ("GalleryError", "wrong_embedder"),
    "NotFoundError": ("LookupError", "not_found"),
    "ConflictError": ("FacesimError", "conflict"),
    "WrongPersonError": ("PoorPhotoError", "rejected"),
    "ForbiddenError": ("FacesimError", "forbidden"),
    "VideoError": ("FacesimError", "unreadable_video"),
}

# The fields in their order, and after the bar whatever else can be read.
RECORDS = {
    "AlignedCrop": "photo |",
    "Caller": "name role camera |",
    "Candidate": "name id external_id score |",
    "Enrollment": "path name status reason id surplus warnings | as_json",
    "Event": "type outcome name id external_id score time warnings person camera since stay |",
    "ExternalId": "value |",
    "Face": "box name id external_id score threshold candidates crop liveness_checked live track outcome warnings page "
    "person | label as_json",
    "Identification": "path status faces reason | as_json",
    "Member": "external_id fields photos problem missing_photos warnings has_left leaves_on is_whole agreed |",
    "Person": "id name external_id note consent expiry photos groups withdrawn | expired as_json",
    "Portrait": "vector norm crop box quality problem faces stands_out path content_hash embedder live obscured page "
    "landmarks detection_score |",
    "Rgb": "array |",
    "Threshold": "cosine fmr people basis extrapolated only_among |",
    "Verification": "match score threshold portraits liveness_checked live warnings same_picture "
    "| uncertain distance as_json",
    "WithBoxes": "photo boxes |",
}

# The arguments that may be given by place, and after the star those that go by name. A ? marks an optional one.
_DECIDING = "liveness? fmr? threshold?"
CALLS = {
    "Recognizer": "gallery? * pack? models? fmr? threshold? precision? device? workers? create? download?",
    "recognizer.identify": f"photo * top? camera? {_DECIDING}",
    "recognizer.identify_many": "photos * top? liveness?",
    "recognizer.verify": "a b * liveness? fmr? threshold? camera?",
    "recognizer.verify_person": "who photo * liveness? fmr? threshold? camera?",
    "recognizer.enroll": "name photo * force? file_name? namesake? external_id? note? consent? expiry? groups?",
    "recognizer.enroll_many": "entries * force? keep? namesakes? agreed? preview? may_renew_consent? "
    "note? consent? expiry? groups?",
    "recognizer.embed": "photo *",
    "recognizer.embed_many": "photos *",
    "recognizer.portrait": "photo *",
    "recognizer.portrait_many": "photos *",
    "recognizer.all_portraits": "photo * liveness?",
    "recognizer.all_portraits_many": "photos *",
    "recognizer.best_portraits": "portraits keep *",
    "recognizer.plan_sync": "members * leavers? force? progress?",
    "recognizer.live": "* liveness? fmr? threshold? log? camera? send?",
    "recognizer.watch": "source * annotate? progress? liveness? fmr? threshold? certificate? aspect?",
    "recognizer.guided_capture": "*",
    "recognizer.acting_for": "caller *",
    "recognizer.policy": "* fmr? threshold?",
    "recognizer.check_health": "*",
    "recognizer.outcome_counts": "*",
    "recognizer.cameras.add": "name source allow? * liveness? aspect?",
    "recognizer.cameras.allow": "name groups *",
    "recognizer.cameras.remove": "name *",
    "recognizer.cameras.get": "name *",
    "recognizer.cameras.all": "*",
    "recognizer.keys.add": "name role camera? *",
    "recognizer.keys.revoke": "name *",
    "recognizer.keys.get": "name *",
    "recognizer.keys.all": "*",
    "recognizer.receivers.status": "channel *",
    "recognizer.receivers.send_test": "channel *",
    "recognizer.models.lacking": "*",
    "recognizer.models.load": "*",
    "recognizer.models.load_liveness": "*",
    "Recognizer.from_config": "config * create? download?",
    "facesim.Config.resolve": "gallery? * pack? models? fmr? threshold? precision? device? workers?",
    "plan.apply": "* allow_mass_leave?",
    "watch.stop": "*",
    "guide.process": "frame *",
    "recognizer.threshold": "people? * fmr? threshold?",
    "recognizer.calibrate": "entries? progress? *",
    "recognizer.close": "*",
    "session.process": "frame time? *",
    "session.subscribe": "subscriber *",
    "session.close": "*",
    "session.set_rule": "* fmr? threshold?",
    "session.set_liveness": "liveness *",
    "gallery.people": "search? * offset? limit? expired? group? order? only? external_id?",
    "gallery.count": "search? * expired? group? only? external_id?",
    "gallery.person": "who *",
    "gallery.person_with": "external_id *",
    "gallery.photos": "who limit? *",
    "gallery.template": "who *",
    "gallery.people_among": "ids *",
    "gallery.crops": "ids *",
    "gallery.groups": "*",
    "gallery.photo": "photo_id *",
    "gallery.all_photos": "offset limit *",
    "gallery.reference": "who *",
    "gallery.advice": "who *",
    "gallery.visits": "since? until? * latest? skip?",
    "gallery.count_visits": "since? until? *",
    "gallery.visit": "visit_id *",
    "gallery.remove_visit": "visit_id *",
    "gallery.attendance": "since? until? * group? zone? person? day_starts?",
    "gallery.history": "since? until? * person_id? latest? key?",
    "gallery.edit_many": "ids changes_for *",
    "gallery.preview_merge": "source target *",
    "gallery.remove_expired": "among *",
    "gallery.restore": "finding *",
    "gallery.prepare_search": "*",
    "gallery.edit": "who * name? namesake? external_id? note? consent? expiry? groups?",
    "gallery.merge": "source target *",
    "gallery.move_photo": "photo_id to *",
    "gallery.remove": "*",
    "gallery.remove_photos": "who *",
    "gallery.tidy": "*",
    "gallery.configure": "* fmr? threshold? calibration? liveness? log? log_days? history_days?",
    "gallery.apply": "result * fmr? threshold?",
    "gallery.audit": "* with_dismissed?",
    "gallery.dismiss": "finding *",
    "gallery.check": "* repair?",
    "gallery.export_file": "target who? * passphrase?",
    "gallery.import_file": "source * on_conflict? passphrase?",
    "gallery.use_pack": "name progress? *",
    "calibration.strangers_named": "cosine *",
    "calibration.enrolled_missed": "cosine *",
    "measures.cosine": "a b *",
    "measures.euclidean": "a b *",
    "measures.dot": "a b *",
    "measures.tempered_dot": "a b alpha *",
    "diversity.cosine_loss": "vectors *",
    "diversity.log_cosine_loss": "vectors *",
    "diversity.l2_loss": "vectors *",
    "diversity.variance_loss": "vectors *",
    "diversity.kl_loss": "vectors temperature? *",
    "gallery.add": "name * namesake?",
    "gallery.check_in": "who * at? until? excused? reason? zone?",
    "gallery.correct_visit": "visit_id * who? at? until? reason? zone?",
    "gallery.count_history": "since? until? *",
    "gallery.count_learned": "*",
    "gallery.improvable": "*",
    "gallery.improve": "progress? *",
    "gallery.keys_in_history": "*",
    "gallery.left_out_unless_encrypted": "*",
    "gallery.marks": "*",
    "gallery.may_remove_visit": "visit *",
    "gallery.remove_learned": "who? *",
    "gallery.reword_kiosk": "messages *",
    "gallery.track_record": "who *",
    "gallery.visits_of": "who since until *",
    "gallery.withdraw": "who *",
    "recognizer.cameras.certificate": "name source? *",
    "recognizer.cameras.edit": "name * liveness? certificate? direction? source? login? aspect? ignore? new_name?",
    "recognizer.cameras.test": "name? * source? login? aspect?",
    "recognizer.desk.arrivals": "*",
    "recognizer.desk.confirm": "sighting_id who *",
    "recognizer.desk.dismiss": "sighting_id *",
    "recognizer.desk.keep_photo": "sighting_id * preview?",
    "recognizer.desk.sightings": "*",
}
ATTRIBUTES = {
    "recognizer": "pack config gallery __enter__ __exit__",
    "facesim": "to_json to_frame",
    "plan": "changes",
    "watch": "trouble __iter__ __enter__ __exit__",
    "session": "threshold __enter__ __exit__",
    "gallery": "place settings erasure_pending revision people_revision",
    "calibration": "people photos same different curve measures notes",
}
