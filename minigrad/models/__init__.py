"""Well-known networks, built from minigrad's own layers."""

from minigrad.models import recipe
from minigrad.models.adaptation import add_lora, merge_lora, with_new_head
from minigrad.models.chat import Chat
from minigrad.models.classic import lenet
from minigrad.models.compression import (
    count_costs,
    distillation_loss,
    pruned,
    quantize,
    quantized,
    remove_units,
)
from minigrad.models.imagenet import imagenet_crop
from minigrad.models.language import LanguageModel
from minigrad.models.pretrained import language_model
from minigrad.models.resnet import BasicBlock, resnet18
from minigrad.models.tokenizer import Tokenizer
from minigrad.models.transformer import Transformer
