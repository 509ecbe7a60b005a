"""What the releases up to commit 4311342 promised to programs. A release adds to these lists; nothing leaves them."""

_MODELS = "--models --pack --precision --device"
_RULE = "--fmr --threshold"
_TABLE = "--root --sheet --encoding --name-column --id-column --photo-column"
_FIELDS = "--external-id --note --consent --expiry --group"
_PEOPLE_TABLE = f"{_TABLE} --date-order --expiry-column --consent-column --note-column --groups-column"
_RUNNING = f"--gallery {_MODELS} --workers --json --yes -y"

# Every command also takes --verbose.
OPTIONS = {
    "app": f"--host --port {_RULE} --gallery {_MODELS} --workers --yes -y",
    "enroll": f"--from --force --keep --namesake --by-external-id {_FIELDS} {_PEOPLE_TABLE} {_RUNNING}",
    "identify": f"--top --annotate --out --liveness {_RULE} {_RUNNING}",
    "verify": f"--person --by-external-id --liveness {_RULE} {_RUNNING}",
    "batch": "--out --doubtful --report --no-faces --group-by --resume --max-pairs --seed --a-column --b-column "
    f"--label-column {_TABLE} {_RULE} {_RUNNING}",
    "embed": f"--out --all-faces --box --aligned {_RUNNING}",
    "calibrate": f"--apply {_RULE} {_RUNNING}",
    "watch": f"--out --annotate --liveness {_RULE} {_RUNNING}",
    "log": "--since --until --remove --out --gallery --json --yes -y",
    "attendance": "--since --until --group --timezone --out --gallery --json",
    "history": "--since --until --person-id --gallery --json",
    "camera add": "--allow --gallery",
    "camera allow": "--gallery",
    "camera list": "--gallery --json",
    "camera remove": "--gallery --yes -y",
    "keys add": "--role --camera --gallery --json",
    "keys list": "--gallery --json",
    "keys revoke": "--gallery --yes -y",
    "gallery list": "--search --group --expired --offset --limit --gallery --json",
    "gallery show": "--by-external-id --gallery --json",
    "gallery rename": "--by-external-id --namesake --gallery",
    "gallery edit": f"{_FIELDS} --no-expiry --by-external-id --gallery",
    "gallery merge": "--by-external-id --gallery --yes -y",
    "gallery remove": "--photo --expired --by-external-id --gallery --yes -y",
    "gallery sync": f"--dry-run --leavers --allow-mass-leave --force {_PEOPLE_TABLE} {_RUNNING}",
    "gallery audit": "--dismiss --dismissed --restore --gallery --models --json",
    "gallery check": "--repair --gallery --models --json",
    "gallery settings": f"{_RULE} --reset --liveness --no-liveness --log --no-log --log-days --history-days "
    "--gallery --models --json",
    "gallery export": "--person --by-external-id --gallery",
    "gallery import": "--on-conflict --gallery --pack --models --json --yes -y",
    "models list": "--models --json",
    "models fetch": "--pack --models --yes -y",
    "models use": "--gallery --models --precision --device --workers --yes -y",
}


# A key with a dot is inside an object, or inside the first item of a list.
def _inside(outer, keys):
    return " ".join(f"{outer}.{key}" for key in keys.split())


_CANDIDATES = _inside("candidates", "name id external_id score")
FACES = _inside("faces", f"box name id external_id score threshold outcome person warnings {_CANDIDATES}")
_PERSON = "id name external_id note consent expiry photos expired groups"
_SAMPLES = _inside("samples", "id source quality added")
_ENROLLMENT = "path name status reason id surplus warnings"
_VERIFICATION = "match score threshold distance face_counts warnings"
_PORTRAIT = "box landmarks detection_score quality problem vector"
_VISIT = "name id external_id time score camera last_seen visit_id"
_ATTENDANCE = "date name id external_id status first_in last_out note"
_EVENT = "type outcome name id external_id person score camera warnings"
WEBHOOK = f"event_id time {_EVENT}"
MQTT = {"facesim/lab/event": f"event_type {WEBHOOK}", "homeassistant/event/facesim/lab/config": "state_topic"}

JSON_KEYS = {
    "enroll Ada ada.jpg": _ENROLLMENT,
    "identify ada2.jpg": f"path status reason {FACES}",
    "verify ada.jpg ada2.jpg": _VERIFICATION,
    "batch pairs.csv": "pairs scored matches threshold review warned accuracy accuracy_of_all fmr fnmr eer auc",
    "embed ada.jpg --out vectors.npz": "photos embedded out",
    "embed ada.jpg --all-faces": f"path page {_PORTRAIT}",
    "calibrate": "people photos measures notes threshold applied promise points.rule points.threshold points.missed "
    "points.strangers_named.value points.strangers_named.low points.strangers_named.high",
    "watch door.mp4": f"seconds {_EVENT}",
    "log": _VISIT,
    "attendance": _ATTENDANCE,
    "history": "time key action id name detail",
    "camera list": "name source allowed state trouble frame_rate",
    "keys add Reception --role desk": "name role camera created key",
    "keys list": "name role camera created",
    "gallery list": _PERSON,
    "gallery show Ada": f"{_PERSON} {_SAMPLES}",
    "gallery sync roster.csv --dry-run": "external_id name change reason warnings",
    "gallery audit": "kind names ids score photo_id",
    "gallery check": "ok problems",
    "gallery settings": "fmr threshold calibration liveness log log_days history_days pack calibrated "
    + _inside("in_force", "cosine fmr people basis extrapolated"),
    "gallery import backup.zip --on-conflict skip": "people photos conflicts",
    "models list": "name status calibrated licence",
}

# In this order, and before any that are added.
COLUMNS = {
    "batch pairs.csv": "a b score match status review label threshold_used",
    "log": "time name external_id score camera last_seen",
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
    "GET /api/v1/attendance": ("since until group timezone format", _inside("rows", _ATTENDANCE)),
    "DELETE /api/v1/log/{visit_id}": ("visit_id", "id"),
    "GET /api/v1/people": ("search group external_id offset limit", "people.id people.name total offset limit"),
    "GET /api/v1/people/{id}": ("id", f"{_PERSON} {_SAMPLES}"),
    "PATCH /api/v1/people/{id}": ("id name external_id note consent expiry groups namesake", _PERSON),
    "DELETE /api/v1/people/{id}/photos/{photo_id}": ("id photo_id", "id erasure_pending"),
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
PAGES = "identify enroll verify batch gallery person calibrate cameras attendance log keys history"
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
    "Event": "type outcome name id external_id score time warnings person camera since |",
    "ExternalId": "value |",
    "Face": "box name id external_id score threshold candidates crop liveness_checked live track outcome warnings page "
    "person | label as_json",
    "Identification": "path status faces reason | as_json",
    "Member": "external_id fields photos problem missing_photos warnings |",
    "Person": "id name external_id note consent expiry photos groups | expired as_json",
    "Portrait": "vector norm crop box quality problem faces stands_out path content_hash embedder live obscured page "
    "landmarks detection_score |",
    "Rgb": "array |",
    "Threshold": "cosine fmr people basis extrapolated |",
    "Verification": "match score threshold portraits liveness_checked live warnings | distance as_json",
    "WithBoxes": "photo boxes |",
}

# The arguments that may be given by place, and after the star those that go by name. A ? marks an optional one.
_DECIDING = "liveness? fmr? threshold?"
CALLS = {
    "Recognizer": "gallery? * pack? models? fmr? threshold? precision? device? workers? create? download?",
    "recognizer.identify": f"photo * top? camera? {_DECIDING}",
    "recognizer.identify_many": "photos * top? liveness?",
    "recognizer.verify": f"a b * {_DECIDING}",
    "recognizer.verify_person": f"who photo * {_DECIDING}",
    "recognizer.enroll": "name photo * force? file_name? namesake? external_id? note? consent? expiry? groups?",
    "recognizer.enroll_many": "entries * force? keep? preview? note? consent? expiry? groups?",
    "recognizer.embed": "photo *",
    "recognizer.embed_many": "photos *",
    "recognizer.portrait": "photo *",
    "recognizer.portrait_many": "photos *",
    "recognizer.all_portraits": "photo *",
    "recognizer.all_portraits_many": "photos *",
    "recognizer.best_portraits": "portraits keep *",
    "recognizer.plan_sync": "members * leavers? force?",
    "recognizer.live": f"* log? camera? {_DECIDING}",
    "recognizer.watch": f"source * annotate? progress? {_DECIDING}",
    "recognizer.guided_capture": "*",
    "recognizer.acting_for": "caller *",
    "recognizer.policy": "*",
    "recognizer.check_health": "*",
    "recognizer.outcome_counts": "*",
    "recognizer.cameras.add": "name source allow? *",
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
    "gallery.people": "search? * offset? limit? expired? group? order?",
    "gallery.count": "search? * expired?",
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
    "gallery.visits": "since? until? * latest?",
    "gallery.count_visits": "since? until? *",
    "gallery.visit": "visit_id *",
    "gallery.remove_visit": "visit_id *",
    "gallery.attendance": "since? until? * group? zone?",
    "gallery.history": "since? until? * person_id? latest?",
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
    "gallery.export_file": "target who? *",
    "gallery.import_file": "source * on_conflict?",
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
