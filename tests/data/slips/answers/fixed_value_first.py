from math import gamma as Γ, exp

def negbin_τ(r, x): return r, x
negbin_tau = negbin_τ
def negbin_h(r, x): return Γ(x + r) / (Γ(r) * Γ(x + 1))
def negbin_k(r, ρ): return Γ(ρ[0] + ρ[1]) / (Γ(ρ[0]) * Γ(ρ[1]))
def negbin_prior(r, ρ, θ): return negbin_k(r, ρ) * θ**(ρ[0] - 1) * (1 - θ)**(ρ[1] - 1)
def negbin_update(r, ρ, x): return ρ[0] + r, ρ[1] + x

def gamma_tau(α, x): return α, x
def gamma_h(α, x): return x**(α - 1) / Γ(α)
def gamma_k(α, ρ): return ρ[1]**ρ[0] / Γ(ρ[0])
def gamma_prior(α, ρ, β): return gamma_k(α, ρ) * β**(ρ[0] - 1) * exp(-ρ[1] * β)
def gamma_update(α, ρ, x): return ρ[0] + α, ρ[1] + x
