"""GIS files in, and GeoTIFF out, read back with GDAL."""

import io
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from pyproj import Transformer
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app

UTM = "EPSG:32632"
WEST, SOUTH = 500_000, 5_300_000
TO_DEGREES = Transformer.from_crs(UTM, 4326, always_xy=True).transform


def truth(x, y):
    """It rises to the east and three times as fast to the north, so any flip or swap shows."""
    return 10 + (x - WEST) / 1000 + 3 * (y - SOUTH) / 1000


def run(*words, fails=None):
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == (1 if fails else 0), (result.output, result.exception)
    assert fails is None or fails in result.stderr
    return result


def table(*words):
    return pd.read_csv(io.StringIO(run(*words).stdout))


def square(left, bottom, side):
    return shapely.box(WEST + left, SOUTH + bottom, WEST + left + side, SOUTH + bottom + side)


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    x, y = WEST + rng.uniform(0, 4000, 50), SOUTH + rng.uniform(0, 3000, 50)
    return gpd.GeoDataFrame(
        {"z": truth(x, y) + rng.normal(0, 0.01, 50)}, geometry=gpd.points_from_xy(x, y), crs=UTM
    )


@pytest.fixture(scope="module")
def model(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "z.ogive"
    og.fit(samples[["geometry"]], samples.z).save(path)
    return path


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_at(path, x, y):
    with rasterio.open(path) as file:
        row, column = file.index(x, y)
        return dict(zip(file.descriptions, file.read()[:, row, column], strict=True)), file.xy(row, column)


def test_a_projected_raster_has_its_system_orientation_values_and_mask(model):
    hollow = square(0, 0, 3000) - square(1000, 1000, 500)
    gpd.GeoSeries([hollow], crs=UTM).to_crs(4326).to_file("mask.geojson")
    run("predict", model, "--cell", 10, "--mask", "mask.geojson", "--above", 15, "-o", "map.tif")
    with rasterio.open("map.tif") as file:
        assert file.crs.to_epsg() == 32632 and file.res == (10, 10) and file.transform.e < 0
        assert file.descriptions[:5] == ("mean", "sd", "lower", "upper", "prob_above")
        assert file.width > 256 and file.read(1, masked=True).count() == hollow.area / 100
    for x, y in [(WEST + 205, SOUTH + 2805), (WEST + 2895, SOUTH + 105), (WEST + 2995, SOUTH + 2995)]:
        bands, centre = read_at("map.tif", x, y)
        expected = og.load(model).predict({"x": x, "y": y}).to_frame().iloc[0]
        assert centre == (x, y) and bands["mean"] == pytest.approx(truth(x, y), abs=0.05)
        np.testing.assert_allclose([bands[name] for name in expected.index], expected, rtol=1e-6)
        assert round(bands["prob_above"]) == (truth(x, y) > 15)
    assert np.isnan(read_at("map.tif", WEST + 1200, SOUTH + 1200)[0]["mean"])


def test_rasters_in_degrees_from_a_model_in_either_system(samples, model):
    lon, lat = TO_DEGREES(samples.geometry.x, samples.geometry.y)
    pd.DataFrame({"lat": lat, "lon": lon, "z": samples.z}).to_csv("degrees.csv", index=False)
    run("fit", "degrees.csv", "--y", "z", "--model", "degrees.ogive")
    for words in (["degrees.ogive"], [model, "--crs", "EPSG:4326"]):
        run("predict", *words, "--cell", 0.001, "-o", "map.tif")
        assert rasterio.open("map.tif").crs.to_epsg() == 4326
        for x, y in [(WEST + 500, SOUTH + 2500), (WEST + 3500, SOUTH + 500)]:
            bands, centre = read_at("map.tif", *TO_DEGREES(x, y))
            assert bands["mean"] == pytest.approx(truth(*TO_DEGREES(*centre, direction="INVERSE")), abs=0.05)
    run("predict", "degrees.ogive", "--cell", 100, "-o", "map.tif", fails="wider than the whole map")


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.shp", "a.parquet"])
def test_points_from_any_file_in_any_system_give_one_answer(samples, model, name):
    other = samples.assign(lon=samples.to_crs(4326).geometry.x).to_crs(4326 if name.endswith("json") else 3035)
    other.to_parquet(name) if name.endswith("parquet") else other.to_file(name)
    expected = og.load(model).predict(samples).mean
    np.testing.assert_allclose(table("predict", model, name)["mean"], expected, atol=1e-4)
    np.testing.assert_allclose(og.load(model).predict(other).mean, expected, atol=1e-4)
    run("fit", name, "--y", "z", "--crs", UTM, "--kernel", "rbf", "--model", "b.ogive")
    fitted = og.load("b.ogive")
    assert fitted.inputs.place.crs == UTM and fitted.inputs.names == ["x", "y"]
    np.testing.assert_allclose(fitted.data.x, samples.get_coordinates(), atol=0.02)


def test_a_plain_file_in_another_system_is_converted(model):
    lon, lat = TO_DEGREES(WEST + 1000, SOUTH + 2000)
    pd.DataFrame({"Latitude": [lat], "Longitude": [lon]}).to_csv("new.csv", index=False)
    assert table("predict", model, "new.csv", "--crs", "4326")["mean"][0] == pytest.approx(17, abs=0.02)


def write_raster(path, values, transform, crs=UTM, nodata=-9999):
    height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, values.dtype, nodata) as file:
        file.write(values, 1)


def test_a_map_follows_its_covariates(samples):
    rng = np.random.default_rng(1)
    height, soil = rng.uniform(0, 5, (30, 40)).astype("float32"), np.tile(np.int16([1, 2]).repeat(2), (3, 1))
    column, row = (
        ((samples.geometry.x - WEST) // 100).astype(int),
        ((SOUTH + 3000 - samples.geometry.y) // 100).astype(int),
    )
    x = samples[["geometry"]].assign(height=height[row, column], soil=pd.Categorical(soil[0, column // 10]))
    og.fit(x, samples.z + 2 * x.height + 4 * (x.soil == 2)).save("m.ogive")
    height[0, 0] = -9999
    write_raster("height.tif", height, rasterio.Affine(100, 0, WEST, 0, -100, SOUTH + 3000))
    write_raster("soil.tif", soil, rasterio.Affine(1000, 0, WEST, 0, -1000, SOUTH + 3000))
    rasters = ["--raster", "height=height.tif", "--raster", "soil=soil.tif"]
    run("predict", "m.ogive", *rasters, "-o", "map.tif", "--plot", "map.png")
    with rasterio.open("map.tif") as file:
        assert (file.transform, file.shape) == (rasterio.open("height.tif").transform, (30, 40))
        found = file.read(1, masked=True)
    east, north = np.meshgrid(WEST + 50 + 100 * np.arange(40), SOUTH + 2950 - 100 * np.arange(30))
    expected = truth(east, north) + 2 * height + 4 * (east > WEST + 2000)
    assert found.count() == 1199 and found.mask[0, 0] and np.abs(found - expected).mean() < 0.1

    gpd.GeoSeries([square(1500, 1000, 1000)], crs=UTM).to_file("field.gpkg")
    assert table("average", "m.ogive", "field.gpkg", *rasters)["mean"][0] == pytest.approx(
        expected[10:20, 15:25].mean(), abs=0.1
    )
    assert len(table("sites", "m.ogive", "-n", 2, "--mask", "field.gpkg", *rasters)) == 2
    run("predict", "m.ogive", "--raster", "height=height.tif", "-o", "map.tif", fails="also needs soil")
    run("predict", "m.ogive", *rasters, "-o", "soil.tif", fails="would be overwritten")


def test_the_average_over_a_polygon_is_the_value_at_its_centroid(model):
    triangle = shapely.Polygon([(WEST, SOUTH), (WEST + 3000, SOUTH), (WEST, SOUTH + 1500)])
    shapes = [triangle, square(2000, 2000, 800), square(3500, 100, 20)]
    fields = gpd.GeoDataFrame({"farm": ["a", "b", "b"]}, geometry=shapes, crs=UTM).to_crs(4326)
    fields.to_file("fields.gpkg")
    each = [truth(one.centroid.x, one.centroid.y) for one in shapes]
    farm_b = np.average(each[1:], weights=[800**2, 20**2])
    np.testing.assert_allclose(table("average", model, "fields.gpkg")["mean"], each, atol=0.04)
    difference = table("average", model, "fields.gpkg", "--by", "farm", "--minus", "a")
    assert list(difference.farm) == ["b"] and difference["mean"][0] == pytest.approx(farm_b - each[0], abs=0.04)
    assert og.load(model).average(fields[1:]).mean == pytest.approx(farm_b, abs=0.02)


def test_rows_on_a_lattice_become_a_raster_or_a_dataset(model):
    cells = pd.DataFrame(
        [(WEST + x, SOUTH + y) for x in range(100, 3000, 200) for y in range(100, x + 1, 100)], columns=["x", "y"]
    )
    cells.to_csv("cells.csv", index=False)
    run("predict", model, "cells.csv", "-o", "map.tif")
    dataset = og.load(model).predict(cells.sample(frac=1, random_state=0)).to_xarray()
    assert dataset["mean"].dims == ("y", "x") and "UTM zone 32N" in dataset.spatial_ref.attrs["crs_wkt"]
    np.testing.assert_allclose(rasterio.open("map.tif").read(1)[::-1], dataset["mean"], rtol=1e-6)
    assert dataset["mean"].sel(x=WEST + 2100, y=SOUTH + 500) == pytest.approx(13.6, abs=0.02)
    assert dataset["mean"].count() == len(cells)
    with pytest.raises(og.OgiveError, match="not lie on a grid"):
        og.load(model).loo().to_xarray()


def test_classes_are_written_as_codes(samples):
    og.fit(samples[["geometry"]], np.where(samples.z > 16, "wet", "dry"), kernel="rbf").save("m.ogive")
    run("predict", "m.ogive", "--cell", 200, "-o", "map.tif")
    assert rasterio.open("map.tif").tags()["classes"] == "0 = dry, 1 = wet"
    assert [read_at("map.tif", WEST + 2000, SOUTH + y)[0]["label"] for y in (300, 2700)] == [0, 1]


def test_coordinates_that_cannot_be_in_their_system_get_a_message(samples):
    x, z = samples.get_coordinates(), samples.z
    with pytest.raises(og.OgiveError, match="swapped"):
        og.fit({"x": x.y, "y": x.x}, z, crs=UTM)
    with pytest.raises(og.OgiveError, match="look like degrees"):
        og.fit(samples.to_crs(4326).get_coordinates(), z, crs=UTM)
    with pytest.raises(og.OgiveError, match="nowhere on the globe"):
        og.fit(x, z, crs=4326)
    with pytest.raises(og.OgiveError, match="no coordinate system"):
        og.fit(x, z, crs="EPSG:99999999")
    og.fit(x, z, kernel="rbf").save("bare.ogive")
    gpd.GeoSeries([square(0, 0, 1000)], crs=UTM).to_crs(4326).to_file("mask.gpkg")
    run("predict", "bare.ogive", "--mask", "mask.gpkg", "-o", "map.tif", fails="again with --crs")


def test_without_the_extra_the_message_says_what_to_install(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    run("predict", model, "-o", "map.tif", fails="pip install 'ogive[geo]'")


def test_a_layer_without_features_says_so(tmp_path):
    path = tmp_path / "none.gpkg"
    gpd.GeoDataFrame({"ph": [6.0]}, geometry=[shapely.Point(WEST, SOUTH)], crs=UTM)[:0].to_file(path)
    run("fit", path, "--y", "ph", fails="no features")
