"""The usual BERT classifier, which reads both texts as one sequence."""

import torch
from torch import nn

from ..configuration.configuration_baselines import CrossEncoderConfig
from .batching import pad_with_mask
from .fast_backbone import onednn_linear
from .modeling_baseline import Baseline
from .modeling_classifier import Pair


class CrossEncoderForSequencePairClassification(Baseline):
    config: CrossEncoderConfig
    texts_in_a_window = 2

    def __init__(self, config: CrossEncoderConfig) -> None:
        super().__init__(config)
        size = config.text_config.hidden_size
        self.head = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Dropout(config.head_dropout), nn.Linear(size, 2))
        self.post_init()

    def _classify(self, pairs: list[Pair]) -> torch.Tensor:
        # [CLS] first [SEP] second [SEP]
        input_ids, mask = pad_with_mask([torch.cat([first, second[1:]]) for first, second in pairs])
        inputs = {
            "input_ids": input_ids.masked_fill(~mask, self.config.text_config.pad_token_id or 0),
            "attention_mask": mask.long(),
        }
        if getattr(self.config.text_config, "type_vocab_size", 0) > 1:
            starts = torch.tensor([[len(first)] for first, _ in pairs])
            inputs["token_type_ids"] = (torch.arange(mask.shape[1]) >= starts).long()
        with onednn_linear(self.device, self.config.text_config.hidden_size):
            states = self.backbone(**{name: tensor.to(self.device) for name, tensor in inputs.items()})[0]
        return self.head(states[:, 0].to(next(self.head.parameters()).dtype))
