"""Proofs of claims and answers to questions, with their steps."""

from derive.prover.driver import Answer, Proof, answer, closed_form, prove
from derive.rules.context import Step

__all__ = ["Answer", "Proof", "Step", "answer", "closed_form", "prove"]
