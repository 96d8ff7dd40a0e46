"""The experiments of "Deep Learning versus Spectral Techniques for Frequency Estimation of Single
Tones"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...model.tone.mlp.paper_recipe import PaperRecipe, paper_spec
from ...model.tone.rivals import RIVALS
from ..jobs import Job
from . import tone_cores as cores
from . import tone_floats as floats
from .experiment import Curve, Estimator, Experiment, Panel, Plan
from .tone_floats import BY_PHASE, CENTRE, SNRS, Budget, Case, Ours, Setting, Subject, against_snr

USUAL = Budget(networks=20, trials=1000)
FULL = Budget(networks=60, trials=5000)
PAPER_HERTZ = 24.41
PER_CENT, HERTZ, SNR = "error by eq. 9, %", "RMS error, Hz", "SNR, dB"
PAPERS, OURS = "MLP, paper's recipe", "MLP, our training"
BEST = "maximum likelihood"
SMALL = PaperRecipe((3, 3))
ONE_FRAME = Setting(frames=1)
COHERENT: dict[str, Subject] = {f"{OURS}, by phase": Ours(by_phase=True), BY_PHASE: BY_PHASE}


def plan(full: bool, estimators: Mapping[str, Estimator]) -> Plan:
    budget = FULL if full else USUAL
    floating, integer = _InFloats(budget, estimators), _InHardware(4 * budget.trials)
    experiments = [
        *(floating.lengths(), floating.rivals(), floating.hidden(), floating.wrong_snr()),
        *(floating.frames(), floating.phase(), floating.optimisers()),
        *(integer.cost(), integer.arithmetic(), integer.sigma_delta()),
    ]
    method = (
        "Tones of 23–25 Hz at 100 S/s in white noise. Unless stated, they cover the band, their "
        "phase is random, N is 11, and a result is the mean of 30 consecutive frames. Eq. 9 is the "
        f"mean of |error| / frequency. Each point has {budget.trials:,} fresh tones, or "
        f"{integer.trials:,} on a core, and a 95% interval. The paper's recipe trains "
        f"{budget.networks} networks for each point, so its intervals are those of the luck of "
        "training. Our training makes one network for all SNRs, from one seed. Every rival is told "
        "the band: it searches only there, and maximum likelihood never answers outside it."
    )
    title = "Deep Learning versus Spectral Techniques for Frequency Estimation of Single Tones"
    return Plan(title, method, experiments)


@dataclass(frozen=True)
class _InFloats:
    budget: Budget
    estimators: Mapping[str, Estimator]

    def _curve(self, label: str, cases: list[Case]) -> Curve:
        job = Job(floats.errors, (cases, self.budget), label not in self.estimators)
        return Curve(label, [job], is_reference=label == CENTRE)

    def _bound(self, cases: list[Case], all_at_once: bool = False) -> Curve:
        label = "bound, all samples at once" if all_at_once else "bound, frame by frame"
        return Curve(label, [Job(floats.bound, (cases, all_at_once))], is_reference=True)

    def _panel(
        self, title: str, setting: Setting, subjects: Mapping[str, Subject], *more: Curve
    ) -> Panel:
        curves = [self._curve(k, against_snr(v, setting)) for k, v in subjects.items()]
        centre = against_snr(CENTRE, setting)
        references = more or [self._bound(centre)]
        return Panel(title, SNR, PER_CENT, [*curves, *references, self._curve(CENTRE, centre)])

    def lengths(self) -> Experiment:
        names = ("peak", "quadratic", "barycentric", "Hann barycentric", BEST)
        subjects: dict[str, Subject] = {PAPERS: PaperRecipe()}
        subjects |= {**{name: name for name in names}, **self.estimators}
        panels = [
            self._panel(f"N = {frame}, {where}", Setting(frame, hertz=hertz), subjects)
            for where, hertz in ((f"{PAPER_HERTZ} Hz", PAPER_HERTZ), ("whole band", None))
            for frame in (11, 32, 128)
        ]
        caption = "The 5-5 network, at the paper's one frequency and over the whole band."
        return Experiment("lengths", "Input length", caption, panels)

    def rivals(self) -> Experiment:
        classical: dict[str, Subject] = {**{name: name for name in RIVALS}, **self.estimators}
        networks: dict[str, Subject] = {PAPERS: PaperRecipe(), OURS: Ours()}
        combined = [self._curve(k, against_snr(v, Setting())) for k, v in COHERENT.items()]
        whole = self._bound(against_snr(CENTRE, Setting()), all_at_once=True)
        panels = [
            self._panel("one frame of 11", ONE_FRAME, networks | classical),
            self._panel("the mean of 30 frames", Setting(), networks | classical),
            self._panel("all 330 samples at once", Setting(330, 1), classical, *combined, whole),
        ]
        caption = (
            "The paper's 5-5 network and our 3-3, beside estimators that the paper leaves out."
        )
        return Experiment("rivals", "Strong rivals", caption, panels)

    def hidden(self) -> Experiment:
        panels = [
            self._panel(
                f"N = {frame}, {title}",
                Setting(frame),
                {f"{units}-{units}": kind((units, units)) for units in (2, 3, 5)},
            )
            for frame in (11, 32)
            for title, kind in (("paper's recipe", PaperRecipe), ("our training", Ours))
        ]
        return Experiment("hidden", "Hidden units", "Networks of three sizes.", panels)

    def wrong_snr(self) -> Experiment:
        job = Job(floats.wrong_snr, (PaperRecipe(), Setting(), self.budget))
        biased = [
            Curve(f"trained at {bias:+d} dB", [job], str(bias)) for bias in (-20, -10, 0, 10, 20)
        ]
        deviation = [Curve("deviation", [job], "deviation")]
        panels = [
            Panel("error", SNR, PER_CENT, biased),
            Panel("eq. 32", "training SNR less true SNR, dB", "deviation", deviation, log_y=False),
        ]
        caption = (
            "The 5-5 network, trained above or below the true SNR. The deviation is its error over "
            "that of the right network, averaged over SNR."
        )
        return Experiment("wrong-snr", "A wrong SNR in training", caption, panels)

    def frames(self) -> Experiment:
        subjects: dict[str, Subject] = {PAPERS: PaperRecipe(), OURS: Ours()}
        subjects |= {"barycentric": "barycentric", BEST: BEST}
        subjects |= COHERENT

        def against_frames(snr_db: float) -> Panel:
            def cases(subject: Subject) -> list[Case]:
                counts = (2, 3, 5, 10, 30, 100)
                return [Case(n, subject, Setting(frames=n, snr_db=snr_db)) for n in counts]

            curves = [self._curve(label, cases(subject)) for label, subject in subjects.items()]
            curves += [self._bound(cases(CENTRE), at_once) for at_once in (False, True)]
            return Panel(f"{snr_db} dB", "frames in a result", PER_CENT, curves, log_x=True)

        taught = [Case(n, PaperRecipe(realisations=n), Setting()) for n in (1, 3, 10, 30, 100, 300)]
        x_label = "realisations of each frequency in training"
        training = Panel("20 dB", x_label, PER_CENT, [self._curve(PAPERS, taught)], log_x=True)
        caption = "Frames are averaged, unless they are combined by phase."
        panels = [against_frames(10), against_frames(30), training]
        return Experiment("frames", "More realisations", caption, panels)

    def phase(self) -> Experiment:
        subjects: dict[str, Subject] = {PAPERS: PaperRecipe(), BEST: BEST}
        subjects["MLP, Levenberg–Marquardt"] = PaperRecipe(optimiser="lm")
        panels = [
            self._panel(title, replace(ONE_FRAME, fixed_phase=fixed), subjects)
            for title, fixed in (("random phase", False), ("every frame starts at phase 0", True))
        ]
        caption = (
            "Single frames into the 5-5 network. No receiver knows the phase. A network that does "
            "can pass the bound, which is for an unknown one."
        )
        return Experiment("phase", "Fixed and random phase", caption, panels)

    def optimisers(self) -> Experiment:
        recipes = {"scaled conjugate gradient": SMALL}
        recipes["Levenberg–Marquardt"] = replace(SMALL, optimiser="lm")
        by_epochs = [
            self._curve(
                label,
                [Case(n, replace(recipe, epochs=n), ONE_FRAME) for n in (10, 30, 100, 300, 1000)],
            )
            for label, recipe in recipes.items()
        ]
        least = self._bound([Case(n, CENTRE, ONE_FRAME) for n in (10, 1000)])
        panels = [
            self._panel("100 epochs", ONE_FRAME, {**recipes, OURS: Ours()}),
            Panel("20 dB", "epochs", PER_CENT, [*by_epochs, least], log_x=True),
        ]
        caption = (
            "Single frames into the 3-3 network. Both optimisers get the paper's examples and one "
            "start. Our training is Levenberg–Marquardt from many."
        )
        return Experiment("optimisers", "The optimiser", caption, panels)


@dataclass(frozen=True)
class _InHardware:
    trials: int

    def cost(self) -> Experiment:
        short, long = (8, 11, 16, 32, 64), (8, 16, 32, 64, 128, 256)
        families = {
            "MLP 3-3": [paper_spec(frame=n, hidden=(3, 3)) for n in short],
            "MLP 5-5": [paper_spec(frame=n, hidden=(5, 5)) for n in short],
            "FFT, Hann": [paper_spec(method="fft", frame=n) for n in long],
            "phase fit": [paper_spec(method="phase", frame=n) for n in (8, 11, *long[1:])],
            "MLP 11-3-3-1, frames by phase": [
                paper_spec(frame=11, hidden=(3, 3), frames=n) for n in (3, 6, 12, 23)
            ],
            "FFT-16, frames by phase": [
                paper_spec(method="fft", frame=16, frames=n) for n in (2, 4, 8, 16)
            ],
        }
        samples, error = "samples in a result", f"RMS error at {cores.SNR_DB} dB, Hz"

        def panel(title: str, key: str, y_label: str, *more: Curve) -> Panel:
            curves = [
                Curve(label, [Job(cores.costs, (spec, self.trials)) for spec in specs], key)
                for label, specs in families.items()
            ]
            x_label = "LUT4" if key == "front" else samples
            is_count = key in ("lut", "bram")
            return Panel(title, x_label, y_label, [*curves, *more], key != "front", not is_count)

        counts = [
            Curve(label, [Job(cores.multiplications, (long, units))])
            for label, units in (("MLP 3-3", 3), ("MLP 5-5", 5), ("FFT, Hann", None))
        ]
        panels = [
            Panel("operations", samples, "real multiplications", counts, log_x=True),
            panel("logic", "lut", "LUT4"),
            panel("memory", "bram", "block RAM"),
            panel("time", "clocks", "clocks a result"),
            panel("at equal observation", "error", error, _bounds([(n, 20, n) for n in long])),
            panel("at equal area", "front", error),
        ]
        caption = (
            "Whole cores with their flags, on the same sequencer, synthesised for iCE40. Errors "
            "are the golden model's, which each core's Verilog was shown to equal. The FFT's "
            "multiplications are those of its transform."
        )
        return Experiment("cost", "Operations and area", caption, panels)

    def arithmetic(self) -> Experiment:
        specs = {
            "MLP 11-3-3-1": paper_spec(frame=11, hidden=(3, 3)),
            "FFT-16, Hann": paper_spec(method="fft", frame=16),
        }
        panels = []
        for title, spec in specs.items():
            job = Job(cores.three_arithmetics, (spec, self.trials))
            curves = [Curve(key, [job], key) for key in ("float", "integer", "RTL")]
            least = _bounds([(snr_db, snr_db, spec.core.frame or 0) for snr_db in SNRS])
            panels.append(Panel(title, SNR, HERTZ, [*curves, least]))
        caption = "Single frames. The words are sized for 10 to 30 dB. RTL lies exactly on integer."
        return Experiment("arithmetic", "Float, integer and RTL", caption, panels)

    def sigma_delta(self) -> Experiment:
        ratios = (8, 16, 32, 64, 128)

        def job(ratio: int, weights: str) -> Job:
            port = {"format": "bitstream", "oversampling": ratio}
            spec = paper_spec(port=port, frame=16, hidden=(3, 3), weights=weights)
            return Job(cores.error_of, (ratio, spec, self.trials))

        curves = [
            Curve(f"{weights} weights", [job(ratio, weights) for ratio in ratios])
            for weights in ("multibit", "ternary", "binary")
        ]
        curves.append(_bounds([(ratio, cores.SNR_DB, 16) for ratio in ratios]))
        panel = Panel(f"{cores.SNR_DB} dB", "oversampling", HERTZ, curves, log_x=True)
        caption = (
            "The integer 16-3-3-1 network with its first layer on a second-order 1-bit stream at "
            "-6 dBFS. Each point is one training."
        )
        return Experiment("sigma-delta", "Short word length", caption, [panel])


def _bounds(cases: Sequence[tuple[float, float, int]]) -> Curve:
    return Curve("Cramér–Rao bound", [Job(cores.bounds, (cases,))], is_reference=True)
