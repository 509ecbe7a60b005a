"""What a switch to another pack would change, in the words that every front end shows before it asks."""

from dataclasses import dataclass

from facesim.gallery.maintenance import switching
from facesim.matching.thresholds import DEFAULT_FMR, Rule
from facesim.packs.catalog import Pack
from facesim.recognition.context import Context
from facesim.words import counted, limited_to, one_in


@dataclass(frozen=True)
class SwitchPlan:
    """What `use_pack` would do.

    Attributes:
        pack: The name of the new pack.
        keeps_the_rate: Whether the false match rate still holds for all kinds of people afterwards.
        promise: What happens to that rate, and what to do about it.
        losses: What is lost for good, each with what to do about it.
        obstacle: Why the gallery cannot be switched now, or this recognizer would not work afterwards.
    """

    pack: str
    keeps_the_rate: bool
    promise: str
    losses: tuple[str, ...]
    obstacle: str | None


def pack_of_the_gallery(context: Context) -> str:
    """Return the name of the pack that made the gallery's vectors, even if the recognizer was given another."""
    binding = context.store.binding()
    return binding.pack if binding else context.models.pack.name


def plan_switch(context: Context, pack: Pack) -> SwitchPlan:
    stakes = switching.stakes(context.store)
    has_a_full_fit = pack.curve is not None and pack.impostor_model is not None
    return SwitchPlan(
        pack=pack.name,
        keeps_the_rate=has_a_full_fit and context.rule.threshold is None,
        promise=_promise(context, pack, context.rule.fmr or stakes.fmr or DEFAULT_FMR),
        losses=_losses(stakes),
        obstacle=_obstacle_in_the_options(context, pack) or stakes.obstacle,
    )


def _promise(context: Context, pack: Pack, fmr: float) -> str:
    if context.rule.threshold is not None:
        return (
            f"facesim was started with --threshold {context.rule.threshold:g}, and keeps it after a switch. With "
            f"{pack.name}, that threshold may accept far more strangers. Restart it without that option."
        )
    threshold = pack.policy(Rule(fmr)).threshold(1)
    rate = f"about {one_in(fmr)} strangers is taken for somebody enrolled"
    if threshold.fmr is None:
        return (
            f"After a switch, facesim cannot promise that only {one_in(fmr)} strangers is accepted. {pack.name} has "
            f"no fit, only its publisher's threshold of {threshold.cosine:g}, which may accept many more. Calibrate "
            "on 100 people or more right after the switch, or fit the pack first with `facesim models fit`."
        )
    if threshold.only_among:
        return f"After a switch, the rate holds only {limited_to(threshold.only_among, rate)}"
    return f"{pack.name} has a fit, so after a switch {rate}."


def _losses(stakes: switching.Stakes) -> tuple[str, ...]:
    losses = []
    if stakes.calibration:
        losses.append("Your calibration is dropped, because it holds only for the present pack. Calibrate again.")
    if stakes.threshold is not None:
        losses.append(
            f"The saved threshold of {stakes.threshold:g} is dropped, because each pack has scores of its own. "
            "Choose the strictness again."
        )
    if stakes.photos_without_a_crop:
        losses.append(
            f"Photos that were imported as bare vectors are erased ({counted(stakes.photos_without_a_crop, 'photo')}), "
            "because they have no crop to embed again. To keep them, export the gallery first."
        )
    return tuple(losses)


def _obstacle_in_the_options(context: Context, pack: Pack) -> str | None:
    config = context.config
    if config.pack and config.pack != pack.name:
        return (
            f"facesim was started with --pack {config.pack}, so it would recognise nobody after a switch. "
            "Restart it without that option first."
        )
    if config.fmr is not None and pack.curve is None:
        return (
            f"facesim was started with --fmr {config.fmr:g}, and {pack.name} has no fit to keep that rate. "
            "Restart it without that option, or fit the pack first with `facesim models fit`."
        )
    return None
