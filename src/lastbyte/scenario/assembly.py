"""Makes cells: fills in defaults, presets and chains, and notes where each value came from."""

from collections.abc import Iterable
from typing import Any

from lastbyte.scenario.cell import Cell
from lastbyte.scenario.chains import Chain, ChainSpec
from lastbyte.scenario.document import ScenarioError
from lastbyte.scenario.grid import Combination
from lastbyte.scenario.keys import CELL_KEYS, CHAIN_KEYS, CHAINS, FIELD_KEYS
from lastbyte.scenario.population.visits import Population

_NO_CHAIN = ChainSpec({})


def assemble(combinations: Iterable[Combination], population: Population | None) -> list[Cell]:
    """The cells, numbered from 0, without repeats."""
    cells: dict[tuple[object, ...], Cell] = {}
    for combination in combinations:
        draft = _Draft(combination)
        if population:
            draft.apply_population(population)
        cell = Cell.of_values(
            number=len(cells),
            config=combination.config,
            **draft.fields(),
            drawn=tuple(key.column for name, key in FIELD_KEYS.items() if name in draft.drawn),
            derived=draft.derived,
            lines=draft.lines,
        )
        cells.setdefault((cell.config, *cell.values_of(FIELD_KEYS)), cell)
    return [population.with_typical_values(cell) if population else cell for cell in cells.values()]


class _Draft:
    def __init__(self, combination: Combination) -> None:
        settings = combination.settings
        self.config = combination.config
        self.given = {key: setting.value for key, setting in settings.items()}
        self.lines = {key: setting.line for key, setting in settings.items()}
        self.lines["grid"] = combination.line
        self.drawn: set[str] = set()
        self.derived = {
            CELL_KEYS[key].column: "config" for key in settings if settings[key].in_config
        }

    def fields(self) -> dict[str, Any]:
        self.apply_network()
        for role in CHAINS:
            if chain := self.chain(role):
                self.given[role] = chain
        return {key.column: self.value(name) for name, key in FIELD_KEYS.items()}

    def value(self, name: str) -> Any:
        if name in self.given:
            return self.given[name]
        key = FIELD_KEYS[name]
        if key.required:
            raise ScenarioError(
                f"{self.lines['grid']}: {name}",
                f"is missing for config {self.config}; give it there or in the grid"
                f" ({key.meaning})",
            )
        if key.follows:
            self.follow(name, key.follows.name)
            self.drawn |= {name} if key.follows.name in self.drawn else set()
            return self.value(key.follows.name)
        return key.default_value

    def follow(self, key: str, source: str) -> None:
        self.derived.setdefault(CELL_KEYS[key].column, CELL_KEYS[source].column)

    def apply_population(self, population: Population) -> None:
        for name in population.keys.keys() & self.given.keys():
            raise ScenarioError(
                f"{self.lines[name]}: {name}",
                f"is also drawn by the population ({population.keys[name]}); keep it in one place",
            )
        for key in population.complete_keys:
            if key.name not in self.given:
                self.drawn.add(key.name)
                self.given[key.name] = None  # The cell gets a typical value once it is made.
                self.lines[key.name] = population.keys.get(key.name) or population.keys["network"]
                if key.name not in population.keys:
                    self.follow(key.name, "network")

    def apply_network(self) -> None:
        if network := self.given.get("network"):
            self.given["network"] = network.name
            for key, value in network.values:
                if key not in self.given:
                    self.given[key], self.lines[key] = value, self.lines["network"]
                    self.follow(key, "network")

    def chain(self, role: str) -> Chain | None:
        spec = self.given.get(role, _NO_CHAIN)
        changes = {
            key: self.given[dotted]
            for key in CHAIN_KEYS
            if (dotted := f"{role}.{key}") in self.given
        }
        if spec is None or (spec is _NO_CHAIN and not changes):
            self.note_chain_sources(role, _NO_CHAIN, {})
            return None
        chain: Chain | None = spec.build(changes)
        if not chain:
            key = role if role in self.lines else f"{role}.{next(iter(changes))}"
            raise ScenarioError(f"{self.lines[key]}: {key}", f"the {role} needs `key` or `like`")
        self.note_chain_sources(role, spec, changes)
        return chain

    def note_chain_sources(self, role: str, spec: ChainSpec, changes: dict[str, Any]) -> None:
        naming = next((f"{role}.{key}" for key in ("like", "key") if key in changes), "")
        if naming and spec.is_renamed_by(changes):
            self.follow(role, naming)
        if "key" in changes and "issuer_key" not in changes and "issuer_key" not in spec.given:
            self.follow(f"{role}.issuer_key", f"{role}.key")
        for key in CHAIN_KEYS:
            if key not in changes:
                from_template = "like" in changes and key not in spec.given
                self.follow(f"{role}.{key}", f"{role}.like" if from_template else role)
