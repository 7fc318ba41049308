"""Registers two images by gradient descent on a field of displacements, from coarse to fine.

Usage: python register.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
import torch

import gridlerp as gl

SIDE = 128
torch.manual_seed(3)


def warped(image: torch.Tensor, knots: torch.Tensor) -> torch.Tensor:
    """By a smooth field through the knots, which count the pixels of a whole image."""
    field = gl.resize(knots, image.shape, axes=(1, 2), align="corners", method="cubic")
    return gl.sample(image, field * len(image) / SIDE, relative=True, boundary="clamp")


blobs = gl.resize(torch.randn(14, 14), (SIDE, SIDE), method="spline")
fixed = torch.sigmoid(6 * blobs)
moving = warped(fixed, 4 * torch.randn(2, 4, 4))

knots = torch.zeros(2, 8, 8, requires_grad=True)
for side in (SIDE // 4, SIDE // 2, SIDE):
    source, target = gl.resize(moving, (side, side)), gl.resize(fixed, (side, side))
    optimizer = torch.optim.Adam([knots], lr=8 / side)
    for _ in range(60):
        optimizer.zero_grad()
        bending = sum(knots.diff(2, axis).square().mean() for axis in (1, 2))
        loss = (warped(source, knots) - target).square().mean() + 1e-4 * bending
        loss.backward()
        optimizer.step()

figure, panels = plt.subplots(1, 2, figsize=(6.4, 3.5), layout="constrained")
results = {"Before": moving, "After": warped(moving, knots.detach())}
for panel, (title, image) in zip(panels, results.items(), strict=True):
    # Where the images agree, their two colours add up to grey.
    panel.imshow(torch.stack([fixed, image, fixed], -1))
    error = (image - fixed).square().mean().sqrt()
    panel.set(title=f"{title}: RMS difference {error:.3f}", xticks=[], yticks=[])
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "register.png", dpi=80)
