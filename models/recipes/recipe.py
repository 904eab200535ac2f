"""What every recipe shares: a folder whose manifest lists the parts that are done."""

from dataclasses import dataclass
from pathlib import Path

from ...stream.errors import InputError
from ..datasets.camvid import CLASSES, pairs
from ..folder import MANIFEST, Manifest, Model, Provenance, thing_ids

THINGS = thing_ids(CLASSES)


@dataclass
class Recipe:
    """Each part is a method, which writes its files and names the data that it learnt from."""

    dataset: Path
    out: Path

    def make(self, part: str, command: str) -> bool:
        """Make a part and list it in the manifest, unless it is listed already."""
        model = self.model()
        if part in model.manifest.parts:
            return False
        model.manifest.parts[part] = Provenance(getattr(self, part.replace("-", "_"))(), command)
        model.save_manifest()
        return True

    def model(self) -> Model:
        pairs(self.dataset, "train")  # a wrong dataset fails before anything is written
        if (self.out / MANIFEST).exists():
            return Model.open(self.out)
        if any(self.out.glob("[!.]*")):
            raise InputError(f"{self.out} is neither empty nor a model's folder")
        model = Model(self.out, Manifest(1, CLASSES, {}))
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            model.save_manifest()
        except OSError as error:
            raise InputError(f"cannot write to {self.out}: {error.strerror}") from error
        return model
