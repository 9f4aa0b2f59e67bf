"""What MLPClassifier and MLPRegressor share: scikit-learn's parameters and attributes, mapped onto an MLP."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from numeric.mlp import storage
from numeric.mlp.checks import check_choice, check_counts, check_numbers, check_unmasked
from numeric.mlp.data import is_sparse
from numeric.mlp.equations import Equations, as_text
from numeric.mlp.layers import layers_property
from numeric.mlp.model import MLP
from numeric.mlp.optimizers import SGD, Adam, Optimizer

AUTO_BATCH = 200
AUTO_RATES = 0.001, 0.01
AUTO_REACH = 10  # how far an automatic rate lets a weight travel in a whole fit

_SAVED = "classes_", "multilabel_", "feature_names_in_", "n_features_in_", "n_iter_", "t_"  # beside the network


@dataclass(eq=False, repr=False)
class Estimator(BaseEstimator):
    hidden_layer_sizes: Any = (100,)
    activation: Any = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 0.0001
    dropout: float = 0.0
    batch_size: Any = "auto"
    learning_rate: str = "constant"
    learning_rate_init: Any = "auto"
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: Any = "auto"
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: Any = 10
    backend: str = "auto"

    coefs_ = layers_property("coefs_", lambda self: (weights.T for weights in self._fitted.weights))
    intercepts_ = layers_property("intercepts_", lambda self: self._fitted.biases)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "mlp_")

    @property
    def _fitted(self) -> MLP:
        if not hasattr(self, "mlp_"):
            check_is_fitted(self)
        return self.mlp_

    @property
    def best_loss_(self) -> float:
        return min(self._fitted.loss_curve, default=math.inf)

    def _adopt(self, mlp: MLP) -> None:
        self.mlp_, self.n_layers_, self.n_outputs_ = mlp, len(mlp.sizes), mlp.sizes[-1]
        self.loss_curve_, self.validation_loss_curve_ = mlp.loss_curve, mlp.validation_curve
        self.loss_ = mlp.loss_curve[-1] if mlp.loss_curve else math.inf

    def _examples(self, X: Any, y: Any, partial: bool, **options: Any) -> tuple[Any, np.ndarray]:
        if hasattr(self, "mlp_") and not (partial or self.warm_start):
            del self.mlp_  # a fit that fails leaves no old network beside the new data's attributes
        check_unmasked(X=X, y=y)
        options.update(accept_sparse="csr", dtype=(np.float64, np.float32), multi_output=True)
        options.update(ensure_all_finite=False)  # the network checks, and names the place
        X, y = validate_data(self, X, y, reset=not hasattr(self, "mlp_"), **options)
        return X, y.toarray() if is_sparse(y) else y

    def _inputs(self, X: Any) -> Any:
        """The network checks a plain array itself, in a tenth of the time."""
        width = self._fitted.sizes[0]
        plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size and X.shape[1:] == (width,)
        if plain and not hasattr(self, "feature_names_in_"):
            return X
        check_unmasked(X=X)
        return validate_data(self, X, reset=False, accept_sparse="csr", ensure_all_finite=False)

    def _network(self, X: Any, outputs: int, loss: Any, link: Any = None) -> MLP:
        """The network so far, or else a new one."""
        sizes = X.shape[1], *np.atleast_1d(self.hidden_layer_sizes).tolist(), outputs
        if not hasattr(self, "mlp_"):
            seed = self.random_state
            seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
            return MLP(sizes, self.activation, loss, link=link, dtype=X.dtype, seed=seed)
        wanted = sizes, as_text(self.activation), as_text(loss)
        if wanted != (found := (self.mlp_.sizes, self.mlp_.equations.activation, self.mlp_.equations.loss)):
            raise ValueError(f"the fitted network is {found}, so it cannot train on as {wanted}; fit it afresh")
        self.mlp_.equations = Equations.read(self.activation, loss, link)  # the link has no part in training
        return self.mlp_

    def _train(self, mlp: MLP, data: tuple[Any, Any, Any], partial: bool, strata: Any = None) -> Self:
        patience = None if self.n_iter_no_change == math.inf else self.n_iter_no_change
        batch = AUTO_BATCH if self.batch_size == "auto" else self.batch_size
        check_counts(max_iter=self.max_iter, batch_size=batch, n_iter_no_change=1 if patience is None else patience)
        check_numbers("0 or more", alpha=self.alpha, tol=self.tol)
        check_choice(("constant", "adaptive"), learning_rate=self.learning_rate)
        if self.early_stopping and partial:
            raise ValueError("partial_fit does not support early_stopping=True")
        data, validation = self._split(data, strata, mlp) if self.early_stopping else (data, None)
        optimizer = self._optimizer(math.inf if partial else self.max_iter * math.ceil(len(data[1]) / batch))
        raised = self.learning_rate_init == "auto" and optimizer.rate > AUTO_RATES[0]  # it may be too high to settle
        before = len(mlp.loss_curve)
        mlp.fit(
            *data,
            validation=validation,
            optimizer=optimizer,
            epochs=1 if partial else self.max_iter,
            batch_size=batch,
            l2=self.alpha,
            dropout=self.dropout,
            shuffle=self.shuffle,
            patience=patience,
            tolerance=self.tol,
            adaptive=raised or self.learning_rate == "adaptive",
            backend=self.backend,
            progress=None if self.verbose == "auto" else bool(self.verbose),
        )
        self.n_iter_ = len(mlp.loss_curve) - before
        self.t_: int = self.n_iter_ * len(data[1]) + (self.t_ if before else 0)
        self._adopt(mlp)
        if mlp.stopped_by == "epochs" and not partial:
            message = f"Maximum iterations ({self.max_iter}) reached and the optimization hasn't converged yet."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return self

    def _optimizer(self, steps: float) -> Optimizer:
        check_choice(("adam", "sgd"), solver=self.solver)
        rate = self.learning_rate_init
        if rate == "auto":  # a step of Adam moves a weight by about the rate, and small data gives few steps
            rate = float(np.clip(AUTO_REACH / steps, *AUTO_RATES)) if self.solver == "adam" else AUTO_RATES[0]
        check_numbers("above 0", learning_rate_init=rate)
        if self.solver == "sgd":
            return SGD(rate, self.momentum, self.nesterovs_momentum)
        return Adam(rate, self.beta_1, self.beta_2, self.epsilon)

    def _split(self, data: tuple[Any, Any, Any], strata: Any, mlp: MLP) -> tuple[Any, Any]:
        """The rows to train on and those held out, with each class in proportion where there are enough of each."""
        from sklearn.model_selection import train_test_split  # it takes longer to import than a small fit does

        check_numbers("above 0 and below 1", validation_fraction=self.validation_fraction)
        rows = np.flatnonzero(data[2])
        held = math.ceil(self.validation_fraction * len(rows))
        if strata is not None:
            counts = np.unique(strata[rows], return_counts=True)[1]
            strata = strata[rows] if counts.min() > 1 and len(counts) <= min(held, len(rows) - held) else None
        seed = int(mlp.random.integers(2**31))
        kept, held_out = train_test_split(rows, test_size=held, stratify=strata, random_state=seed)
        return tuple(part[kept] for part in data), tuple(part[held_out] for part in data)

    def save(self, path: storage.Place) -> None:
        """The network's file, with this estimator's parameters, classes and feature names as well."""
        mlp, params = self._fitted, self.get_params(deep=False)
        formulas = {name: params.get(name) for name in ("activation", "loss", "link")}
        params |= {name: as_text(given) for name, given in formulas.items() if not isinstance(given, str | None)}
        if not isinstance(self.random_state, Integral):
            params["random_state"] = None
        fitted = {name: getattr(self, name) for name in _SAVED if hasattr(self, name)}
        own = {"kind": self._kind(), "params": params, "fitted": fitted}
        storage.write(path, {**mlp.header(), "estimator": own}, mlp.parameters)

    @classmethod
    def load(cls, path: storage.Place) -> Self:
        with storage.reading(path) as (header, parameters):
            own = header.get("estimator", {"kind": "plain MLP"})
            if own["kind"] != (kind := cls()._kind()):
                raise storage.ModelFileError(f"{path} holds a {own['kind']}, not a {kind}")
            self = cls(**own["params"])
            self._adopt(MLP.from_header(header, parameters, self.random_state))
            for name in own["fitted"].keys() & _SAVED:
                setattr(self, name, own["fitted"][name])
        return self

    def _kind(self) -> str:
        return self.__sklearn_tags__().estimator_type
