from .api.audits import Audit as Audit, audit as audit
from .api.benchmarks import Benchmark as Benchmark, benchmark as benchmark
from .api.checks import check as check
from .api.results import Results as Results, load_results as load_results
from .api.runs import run as run, run_suite as run_suite
from .kinds.estimator import Solutions as Solutions, distinct as distinct
from .kinds.matrices import dense as dense, remembered as remembered, share as share, with_intercept as with_intercept
from .kinds.networks import (
    NetworkTrained as NetworkTrained,
    TorchPenalty as TorchPenalty,
    forward as forward,
    penalties_of as penalties_of,
)
from .kinds.processors import (
    InProcessor as InProcessor,
    OnBaseModel as OnBaseModel,
    PostProcessor as PostProcessor,
    PreProcessor as PreProcessor,
)
from .kinds.scorer import Part as Part, Scorer as Scorer
from .kinds.trainer import (
    Adam as Adam,
    Batch as Batch,
    Stack as Stack,
    Trainer as Trainer,
    as_tensor as as_tensor,
    gradients as gradients,
    log_loss as log_loss,
)
from .kinds.training import Training as Training
from .measures import Criterion as Criterion, Gap as Gap, Rate as Rate, Term as Term, Worst as Worst
from .plugins.method import Method as Method, Setting as Setting
from .plugins.model import Base as Base, Model as Model, ParameterGrid as ParameterGrid
from .saving.model import SavedModel as SavedModel, load_model as load_model
from .support.errors import FitError as FitError, InputError as InputError
from .support.privacy import blurred as blurred, without_far_outliers as without_far_outliers
