from .fingerprints import scoring_digest as scoring_digest
from .loading import ModelSource as ModelSource
from .loading import as_pipeline as as_pipeline
from .loading import check_pairs as check_pairs
from .ray_cluster import keeping_stdout_clean as keeping_stdout_clean
from .ray_cluster import on_cluster as on_cluster
