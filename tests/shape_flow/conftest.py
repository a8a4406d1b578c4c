import numpy as np
import pytest

BONES = {  # parent, and offset with y up
    "Hips": (None, (0, 90, 0)),
    "Chest": ("Hips", (0, 50, 0)),
    **{
        side + bone: (
            side + parent if parent not in ("Hips", "Chest") else parent,
            (sign * x, y, 0),
        )
        for side, sign in (("Left", 1), ("Right", -1))
        for bone, parent, x, y in (
            ("Shoulder", "Chest", 5, 0),
            ("Arm", "Shoulder", 12, 0),
            ("ForeArm", "Arm", 30, 0),
            ("Hand", "ForeArm", 26, 0),
            ("UpLeg", "Hips", 10, 0),
            ("Leg", "UpLeg", 0, -42),
            ("Foot", "Leg", 0, -42),
        )
    },
}


@pytest.fixture
def write_bvh(tmp_path):
    """A rig that holds a T-pose for one frame, and then swings its left thigh to the front."""

    def write(name="kick.bvh", fps=30, z_up=False, rename=str, heading=0):
        lines, order = ["HIERARCHY"], []

        def describe(bone):
            parent, offset = BONES[bone]
            order.append(bone)
            lines.extend([f"{'JOINT' if parent else 'ROOT'} {rename(bone)}", "{"])
            lines.append("OFFSET {} {} {}".format(*offset))
            lines.append("CHANNELS 3 Xrotation Yrotation Zrotation")
            children = [child for child, (above, _) in BONES.items() if above == bone]
            for child in children:
                describe(child)
            lines.extend(["}"] if children else ["End Site", "{", "OFFSET 0 0 1", "}", "}"])

        describe("Hips")
        angles = np.zeros((fps + 2, len(order), 3))
        angles[:, 0] = 90 * z_up, heading, 0
        angles[1:, order.index("LeftArm"), 2], angles[1:, order.index("RightArm"), 2] = -90, 90
        angles[1:, order.index("LeftUpLeg"), 0] = np.linspace(0, -90, fps + 1)
        lines += ["MOTION", f"Frames: {len(angles)}", f"Frame Time: {1 / fps:.7f}"]
        lines += [" ".join(f"{value:.4f}" for value in frame.ravel()) for frame in angles]
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines))
        return path

    return write
