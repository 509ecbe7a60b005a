"""What commit 6f3743e promised to programs. A release adds to these lists; nothing ever leaves them."""

_MODELS = "--models --pack --precision --device"
_RULE = "--fmr --threshold"
_TABLE = "--root --sheet --encoding --name-column --id-column --photo-column"
_FIELDS = "--external-id --note --consent --expiry"

OPTIONS = {
    "app": f"--host --port {_RULE} --gallery {_MODELS} --workers --yes -y",
    "enroll": f"--from --force --keep {_FIELDS} {_TABLE} --gallery {_MODELS} --workers --json --yes -y",
    "identify": f"--top --annotate --liveness {_RULE} --gallery {_MODELS} --workers --json --yes -y",
    "verify": f"--person --liveness {_RULE} --gallery {_MODELS} --json --yes -y",
    "batch": "--out --doubtful --report --no-faces --group-by --resume --max-pairs --seed --a-column --b-column "
    f"--label-column {_TABLE} {_RULE} --gallery {_MODELS} --workers --json --yes -y",
    "embed": f"--out --gallery {_MODELS} --workers --json --yes -y",
    "calibrate": f"--apply {_RULE} --gallery {_MODELS} --workers --json --yes -y",
    "log": "--since --out --gallery --json",
    "gallery list": "--search --expired --offset --limit --gallery --json",
    "gallery show": "--gallery --json",
    "gallery rename": "--gallery",
    "gallery edit": f"{_FIELDS} --no-expiry --gallery",
    "gallery merge": "--gallery --yes -y",
    "gallery remove": "--photo --expired --gallery --yes -y",
    "gallery audit": "--dismiss --gallery --models --json",
    "gallery check": "--repair --gallery --models --json",
    "gallery settings": f"{_RULE} --reset --liveness --no-liveness --log --no-log --log-days --gallery --models --json",
    "gallery export": "--person --gallery",
    "gallery import": "--on-conflict --gallery --pack --models --json --yes -y",
    "models list": "--models --json",
    "models fetch": "--pack --models --yes -y",
    "models use": "--gallery --models --precision --device --workers --yes -y",
}

# A key with a dot is inside an object, or inside the first item of a list.
_FACE = "box name id external_id score threshold candidates.name candidates.id candidates.external_id candidates.score"
FACES = " ".join(f"faces.{key}" for key in _FACE.split())
_PERSON = "id name external_id note consent expiry photos expired"
_SAMPLES = "samples.id samples.source samples.quality samples.added"
_ENROLLMENT = "path name status reason id surplus"
_VERIFICATION = "match score threshold distance face_counts"

JSON_KEYS = {
    "enroll Ada ada.jpg": _ENROLLMENT,
    "identify ada2.jpg": f"path status reason {FACES}",
    "verify ada.jpg ada2.jpg": _VERIFICATION,
    "batch pairs.csv": "pairs scored matches threshold review accuracy accuracy_of_all fmr fnmr eer auc",
    "embed ada.jpg --out vectors.npz": "photos embedded out",
    "calibrate": "people photos measures notes threshold applied points.rule points.threshold points.missed "
    "points.strangers_named.value points.strangers_named.low points.strangers_named.high",
    "log": "name id external_id time score",
    "gallery list": _PERSON,
    "gallery show Ada": f"{_PERSON} {_SAMPLES}",
    "gallery audit": "kind names ids score photo_id",
    "gallery check": "ok problems",
    "gallery settings": "fmr threshold calibration liveness log log_days pack calibrated in_force.cosine in_force.fmr "
    "in_force.people in_force.basis in_force.extrapolated",
    "gallery import backup.zip --on-conflict skip": "people photos conflicts",
    "models list": "name status calibrated licence",
}

# In this order, and before any that are added.
COLUMNS = {
    "batch pairs.csv": ["a", "b", "score", "match", "status", "review", "label"],
    "log": ["time", "name", "external_id", "score"],
}

# What each route takes, and what it answers with.
ROUTES = {
    "POST /api/v1/identify": ("photo top liveness fmr threshold", f"path status {FACES}"),
    "POST /api/v1/verify": ("a b photo person person_id liveness fmr threshold", _VERIFICATION),
    "POST /api/v1/enroll": ("name photo force external_id note consent expiry", _ENROLLMENT),
    "GET /api/v1/people": ("search external_id offset limit", "people.id people.name total offset limit"),
    "GET /api/v1/people/{id}": ("id", f"{_PERSON} {_SAMPLES}"),
    "PATCH /api/v1/people/{id}": ("id name external_id note consent expiry", _PERSON),
    "DELETE /api/v1/people/{id}/photos/{photo_id}": ("id photo_id", "id erasure_pending"),
    "DELETE /api/v1/people/{id}": ("id", "id erasure_pending"),
    "GET /api/v1/health": ("", "status"),
}
PATHS = "/ /kiosk /sign-in /api/v1/docs /api/v1/openapi.json"
PAGES = "identify enroll verify batch gallery calibrate log"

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
}

# The fields in their order, and after the bar whatever else can be read.
RECORDS = {
    "Candidate": "name id external_id score |",
    "Enrollment": "path name status reason id surplus | as_json",
    "Face": "box name id external_id score threshold candidates crop liveness_checked live track | label as_json",
    "Identification": "path status faces reason | as_json",
    "Person": "id name external_id note consent expiry photos | expired as_json",
    "Portrait": "vector norm crop box quality problem faces stands_out path content_hash embedder live |",
    "Threshold": "cosine fmr people basis extrapolated |",
    "Verification": "match score threshold portraits liveness_checked live | distance as_json",
}

# The arguments that may be given by place, and after the star those that go by name. A ? marks an optional one.
_DECIDING = "liveness? fmr? threshold?"
CALLS = {
    "Recognizer": "gallery? * pack? models? fmr? threshold? precision? device? workers? create? download?",
    "recognizer.identify": f"photo * top? {_DECIDING}",
    "recognizer.identify_many": "photos * top? liveness?",
    "recognizer.verify": f"a b * {_DECIDING}",
    "recognizer.verify_person": f"who photo * {_DECIDING}",
    "recognizer.enroll": "name photo * force? external_id? note? consent? expiry?",
    "recognizer.enroll_many": "entries * force? keep? note? consent? expiry?",
    "recognizer.embed": "photo *",
    "recognizer.embed_many": "photos *",
    "recognizer.portrait": "photo *",
    "recognizer.portrait_many": "photos *",
    "recognizer.all_portraits": "photo *",
    "recognizer.live": f"* {_DECIDING}",
    "recognizer.threshold": "people? * fmr? threshold?",
    "recognizer.calibrate": "entries? progress? *",
    "recognizer.close": "*",
    "session.process": "frame *",
    "session.set_rule": "* fmr? threshold?",
    "session.set_liveness": "liveness *",
    "gallery.people": "search? * offset? limit? expired?",
    "gallery.count": "search? * expired?",
    "gallery.person": "who *",
    "gallery.person_with": "external_id *",
    "gallery.photos": "who limit? *",
    "gallery.template": "who *",
    "gallery.visits": "since? *",
    "gallery.edit": "who * name? external_id? note? consent? expiry?",
    "gallery.merge": "source target *",
    "gallery.move_photo": "photo_id to *",
    "gallery.remove": "*",
    "gallery.remove_photos": "who *",
    "gallery.tidy": "*",
    "gallery.configure": "* fmr? threshold? calibration? liveness? log? log_days?",
    "gallery.apply": "result * fmr? threshold?",
    "gallery.audit": "*",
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
    "recognizer": "pack gallery __enter__ __exit__",
    "session": "threshold",
    "gallery": "place settings erasure_pending",
    "calibration": "people photos same different curve measures notes",
}
