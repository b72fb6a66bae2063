#version 450
#extension GL_GOOGLE_include_directive : require
// A ball of the neural material, on a floor with the neural texture. z is up.

#include "material.glsl"
#include "texture.glsl"

layout(location = 0) in vec2 place;
layout(location = 0) out vec4 pixel;

const float pi = 3.14159265, radius = 0.42, floorSide = 2.0;
// A direction, and a strength.
const vec4 lamps[3] = {{0.5, -0.3, 0.8, 2.2}, {-0.7, 0.5, 0.3, 1.2}, {0.3, 0.8, -0.4, 0.8}};

// The distance to the ball, which lies at the origin; negative if the ray misses it.
float hitBall(vec3 origin, vec3 direction) {
    float closest = -dot(origin, direction);
    float depth = radius * radius - dot(origin, origin) + closest * closest;
    return depth > 0.0 ? closest - sqrt(depth) : -1.0;
}

vec3 shadeBall(vec3 normal, vec3 view) {
    vec2 uv = vec2(atan(normal.y, normal.x) / (2.0 * pi) + 0.5, acos(clamp(normal.z, -1.0, 1.0)) / pi);
    vec3 tangent = normalize(vec3(-normal.y, normal.x, 0.0));
    mat3 frame = mat3(tangent, cross(normal, tangent), normal);
    vec3 radiance = vec3(0.01);
    for (int i = 0; i < 3; i++) {
        vec3 light = normalize(lamps[i].xyz) * frame;
        if (light.z > 0.0)
            radiance += lamps[i].w * material_scatter(uv, light, view * frame);
    }
    return sqrt(clamp(radiance, 0.0, 1.0));
}

void main() {
    const float elevation = 0.5, angle = 0.7, distance = 2.4;
    vec3 back = vec3(cos(elevation), 0.0, sin(elevation)), right = vec3(0.0, 1.0, 0.0);
    vec3 eye = distance * back;
    vec3 direction = normalize(tan(angle / 2.0) * (place.x * right - place.y * cross(back, right)) - back);

    // The mip level comes from the neighbouring pixels, so it is found before any branch.
    vec3 ground = eye - (eye.z + radius) / direction.z * direction;
    vec2 uv = ground.yx / floorSide + 0.5;
    float level = log2(TEXTURE_SIZE * max(length(dFdx(uv)), length(dFdy(uv))));

    float t = hitBall(eye, direction);
    if (t > 0.0) {
        pixel = vec4(shadeBall(normalize(eye + t * direction), -direction), 1.0);
    } else if (all(lessThan(abs(uv - 0.5), vec2(0.5)))) {
        float shadow = hitBall(ground, normalize(lamps[0].xyz)) > 0.0 ? 0.5 : 1.0;
        pixel = vec4(shadow * texture_sample(uv, max(level, 0.0)), 1.0);
    } else {
        pixel = vec4(1.0);
    }
}
