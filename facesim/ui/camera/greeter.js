// Choosing the kiosk's message. Single frames disagree, so a verdict is held for long enough to be read.

const HOLD_MS = 2500;
// A member is often unknown for the first frames, while they come closer.
const PATIENCE_MS = 2000;
// Somebody who only walks through the picture is nobody's companion.
const COMPANY_AFTER_MS = 600;
// A face of less than this share of the nearest one's width is too far behind to count.
const FAR_BEHIND = 0.5;

// A more urgent message replaces the one that is shown at once. Whoever must not pass comes first, so that a welcome
// for a companion is not taken for theirs.
const URGENCY = { invitation: 0, wait: 0, out_of_order: 0, welcome: 2, goodbye: 2, only: 3, expired: 4, not_allowed: 4 };
const urgencyOf = ({ key }) => URGENCY[key] ?? 1;
const ADVICE = {
  not_live: "not_live",
  too_small: "too_small",
  too_close: "step_back",
  liveness_unclear: "step_back",
  too_dark: "too_dark",
  blurred: "hold_still",
  motion_blur: "hold_still",
};

const widthOf = ({ box }) => box[2] - box[0];
const nameOf = (face) => (face.person ?? face).name;
const message = (key, faces = []) => ({ key, tracks: faces.map((face) => face.track), names: faces.map(nameOf).filter(Boolean) });

function nearFaces(faces) {
  // A large picture on the wall must not make everybody else count as far behind.
  const people = faces.filter((face) => face.outcome !== "not_live");
  const nearest = Math.max(...(people.length ? people : faces).map(widthOf));
  return faces.filter((face) => widthOf(face) >= FAR_BEHIND * nearest).sort((a, b) => widthOf(b) - widthOf(a));
}

function keyForANamelessFace({ outcome, reason }) {
  return ADVICE[reason] ?? (outcome === "uncertain" ? "uncertain" : "unknown");
}

function mostFrequent(keys) {
  const countOf = (key) => keys.filter((other) => other === key).length;
  return keys.reduce((best, key) => (countOf(key) >= countOf(best) ? key : best));
}

class Greeter {
  constructor() {
    this.interrupt("invitation");
  }

  // Show a message that is about nobody, such as one about a fault.
  interrupt(key) {
    this.shown = message(key);
    this.tracks = new Map();
  }

  // Take the faces of one more frame. `now` is in milliseconds.
  take(faces, isAnExit, now) {
    const near = nearFaces(faces);
    this.remember(near, now);
    const latest = this.messageFor(near, isAnExit, now);
    const isTheSame = latest.key === this.shown.key && String(latest.names) === String(this.shown.names);
    const isForSomebodyElse = near.length > 0 && !near.some((face) => this.shown.tracks.includes(face.track));
    const isOutdated = !this.shown.tracks.length || now - this.confirmedAt >= HOLD_MS;
    const namesMorePeople = latest.key === this.shown.key && latest.names.length > this.shown.names.length;
    if (isTheSame || isForSomebodyElse || isOutdated || namesMorePeople || urgencyOf(latest) > urgencyOf(this.shown)) {
      this.shown = latest;
      this.confirmedAt = now;
    }
  }

  remember(faces, now) {
    for (const face of faces) {
      const track = this.tracks.get(face.track) ?? { firstSeen: now, frames: [] };
      track.frames = track.frames.filter((frame) => now - frame.time < PATIENCE_MS);
      track.frames.push({ time: now, key: keyForANamelessFace(face) });
      this.tracks.set(face.track, track);
    }
    for (const [number, track] of this.tracks) {
      if (now - track.frames.at(-1).time >= HOLD_MS) this.tracks.delete(number);
    }
  }

  messageFor(faces, isAnExit, now) {
    const having = (outcome) => faces.filter((face) => face.outcome === outcome);
    const timeInView = (face) => now - this.tracks.get(face.track).firstSeen;
    for (const refusal of ["expired", "not_allowed"]) {
      if (having(refusal).length) return message(refusal, having(refusal));
    }
    // In the order of their tracks, so that the names do not swap as people move.
    const members = having("named").sort((a, b) => a.track - b.track);
    if (members.length) {
      const hasCompany = faces.some((face) => face.outcome !== "named" && timeInView(face) >= COMPANY_AFTER_MS);
      const isCompanyUndecided = !hasCompany && members.length < faces.length;
      // A welcome that is shown stays meanwhile, but a new one waits until it is clear whom it would be taken for.
      if (isCompanyUndecided && urgencyOf(this.shown) !== URGENCY.welcome) return message("invitation");
      if (hasCompany) return message("only", members);
      return message(isAnExit ? "goodbye" : "welcome", members);
    }
    const [nearest] = faces;
    if (!nearest || timeInView(nearest) < PATIENCE_MS) return message("invitation");
    const recentKeys = this.tracks.get(nearest.track).frames.map((frame) => frame.key);
    return { ...message(mostFrequent(recentKeys), [nearest]), names: [] };
  }
}
