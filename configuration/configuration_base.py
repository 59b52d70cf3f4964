"""What every zhsim config has: a backbone, a threshold, a format version and its own code."""

import os
import sys
from typing import Any, ClassVar, Self

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig

from .backbone_code import backbone_classes, write_backbone_code
from .remote_code import write_entry_module
from .saving import SafeSaveMixin

FORMAT_VERSION = 3
TASK = "text-similarity"
LABELS = ("different", "similar")


def not_a_checkpoint(model_type: str | None) -> ValueError:
    """The error for a bare backbone given where a zhsim checkpoint is needed."""
    return ValueError(
        f"This is a bare {model_type!r} model, not a zhsim checkpoint, so it has no similarity head. Give it as the "
        "`backbone` to `zhsim init hierbert`, which scores at once, or to `zhsim init eramm`, and then train that on "
        "labelled pairs with `zhsim train` or the transformers Trainer. In Python, use `zhsim.from_backbone`."
    )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"A threshold must be between 0 and 1, not {threshold}.")


@strict
class SimilarityConfig(SafeSaveMixin, PreTrainedConfig):
    """Settings shared by the zhsim models.

    Args:
        text_config: The backbone's config. The default is BERT's.
        backbone_code: For a backbone with code of its own: its "config" and "model" classes, and their "digest".
        threshold: A pair is labelled "similar" when its score is at least this.
        format_version: The version of the checkpoint format.
        preset: "paper" for a model that `zhsim train` trains as its paper does.
        export: Set only in an ONNX export: its "precision", its own "format_version" and a "digest" of its graphs.
    """

    sub_configs: ClassVar[dict] = {"text_config": AutoConfig}
    model_class_name: ClassVar[str]
    title: ClassVar[str]
    auto_model_classes: ClassVar[tuple[str, ...]] = ("AutoModel",)

    text_config: Any = None
    backbone_code: dict | None = None
    threshold: float | int = 0.5
    format_version: int = FORMAT_VERSION
    preset: str | None = None
    export: dict | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if not isinstance(self.text_config, PreTrainedConfig):
            fields = {"model_type": "bert", **(self.text_config or {})}
            own = backbone_classes(self.backbone_code).get("config")
            self.text_config = (own or AutoConfig.for_model)(**fields)
        if not self.is_remote_code():
            # With this key `pipeline()` demands trust_remote_code, although zhsim is installed.
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)

    def threshold_for(self, characters: int, pair_characters: int | None = None) -> float:
        """The threshold for two texts of these lengths. By default the second is as long as the first."""
        return self.threshold

    def set_threshold(self, threshold: float) -> None:
        """Use one threshold for every pair."""
        self.threshold = threshold

    def validate_thresholds(self) -> None:
        for lengths in ((0, 0), (0, sys.maxsize), (sys.maxsize, sys.maxsize)):
            check_threshold(self.threshold_for(*lengths))

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Self:
        model_type = config_dict.get("model_type", cls.model_type)
        if "text_config" not in config_dict and model_type != cls.model_type:
            raise not_a_checkpoint(model_type)
        if model_type != cls.model_type:
            raise ValueError(f"This checkpoint holds a {model_type!r} model, not {cls.model_type!r}. Use AutoModel.")
        if (version := config_dict.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {version}, and this zhsim reads up to {FORMAT_VERSION}. "
                "Upgrade zhsim."
            )
        return super().from_dict(config_dict, **kwargs)

    def to_dict(self) -> dict[str, Any]:
        entry = self._entry_module
        auto_map = {"AutoConfig": f"{entry}.{self._config_class.__name__}"}
        auto_map |= dict.fromkeys(self.auto_model_classes, f"{entry}.{self.model_class_name}")
        pipelines = {TASK: {"impl": f"{entry}.TextSimilarityPipeline", "pt": ["AutoModel"]}}
        # An older checkpoint is saved in today's format, with fields that an older zhsim would pass over.
        current = {"format_version": max(self.format_version, FORMAT_VERSION)}
        return super().to_dict() | current | {"auto_map": auto_map, "custom_pipelines": pipelines}

    def save_pretrained(self, save_directory: str | os.PathLike, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Save the config and the checkpoint's code. Every save of a model or a pipeline comes through here."""
        self._save(save_directory, self._write, push_to_hub=push_to_hub, **kwargs)

    def _write(self, folder: str, **kwargs: Any) -> None:
        super().save_pretrained(folder, **kwargs)
        classes = {
            self._config_class.__name__: self._config_class.__module__.rpartition(".")[2],
            self.model_class_name: f"modeling_{self.model_type}",
            "TextSimilarityPipeline": "text_similarity",
        }
        write_entry_module(folder, self._entry_module, classes, write_backbone_code(folder, self.backbone_code))

    @property
    def _entry_module(self) -> str:
        return f"zhsim_{self.model_type}"

    @property
    def _config_class(self) -> type:
        # A user's subclass is not among the saved code, so name the class that declares the model type.
        return next(cls for cls in type(self).__mro__ if "model_class_name" in vars(cls))
